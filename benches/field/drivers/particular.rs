//! Moves bodies under their own gravity, by Barnes-Hut: `particular BODIES STEPS`.

mod common;

use particular::math::Vec3;
use particular::prelude::*;

fn main() {
    let mut random = common::Random(1);
    let mut body = |_| {
        PointMass::new(
            Vec3::from([(); 3].map(|()| 100.0 * random.fraction())),
            1.0 + random.fraction(),
        )
    };
    let mut bodies: Vec<_> = (0..common::argument(1)).map(&mut body).collect();
    let mut velocities = vec![Vec3::zero(); bodies.len()];
    let mut method = sequential::BarnesHutSoftened { theta: 0.5, softening: 0.1 };
    for _ in 0..common::argument(2) {
        let tree = ParticleTree::<8, 3, _, _>::from(bodies.as_slice());
        let accelerations = method.compute(ParticleSystem::with(&bodies, &tree));
        for ((body, velocity), acceleration) in
            bodies.iter_mut().zip(&mut velocities).zip(accelerations)
        {
            *velocity += acceleration * 0.1;
            body.position += *velocity * 0.1;
        }
    }
    println!("{:016x}", common::checksum(bodies.iter().map(|body| body.position.x.to_bits())));
}
