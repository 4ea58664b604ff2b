//! Path-traces three spheres in a lit room: `smallpt SIDE SAMPLES`.

mod common;

use smallpt::{BSDF, Camera, Material, Plane, Scene, Sphere, Vec3};

fn main() {
    let (side, samples) = (common::argument(1), common::argument(2));
    let surface =
        |light, albedo, bsdf| Material::new(Vec3::repeat(light), Vec3::repeat(albedo), bsdf);
    let mut scene = Scene::init();
    for (x, bsdf) in [(-30.0, BSDF::Mirror), (0.0, BSDF::Diffuse), (30.0, BSDF::Glass)] {
        scene.add(Box::new(Sphere::new(14.0, Vec3::new(x, -30.0, -10.0), surface(0.0, 0.9, bsdf))));
    }
    for (normal, light) in
        [(Vec3::x(), 0.0), (-Vec3::x(), 0.0), (Vec3::y(), 0.0), (-Vec3::y(), 1.0), (Vec3::z(), 0.0)]
    {
        scene.add(Box::new(Plane::new(normal * -50.0, normal, surface(light, 0.7, BSDF::Diffuse))));
    }
    let camera = Camera::new(Vec3::new(0.0, 0.0, 120.0), -Vec3::z(), Vec3::x(), Vec3::y());
    let (mut image, mut rays) = (vec![Vec3::zeros(); side * side], 0);
    smallpt::trace(&scene, &camera, side, side, samples as u32, &mut image, &mut rays);
    // The library seeds its generator from the system, so only coarse figures repeat.
    let brightness = image.iter().map(|pixel| f64::from(pixel.x)).sum::<f64>() / image.len() as f64;
    println!("brightness {brightness:.1}, {} rays a sample", rays / (image.len() * samples));
}
