//! Gravity between all pairs of bodies, with the forces kept in a field.

#[derive(Clone, Copy)]
struct Body {
    position: [f64; 3],
    velocity: [f64; 3],
}

struct System {
    bodies: Vec<Body>,
    forces: Vec<[f64; 3]>,
}

impl System {
    fn step(&mut self, dt: f64) {
        for i in 0..self.bodies.len() { //-
        //+ self.forces.par_iter_mut().enumerate().for_each(|(i, out)| {
            let mut force = [0.0; 3];
            for (j, other) in self.bodies.iter().enumerate() {
                if i == j {
                    continue;
                }
                let d = [0, 1, 2].map(|k| other.position[k] - self.bodies[i].position[k]);
                let squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
                for k in 0..3 {
                    force[k] += d[k] / (squared * squared.sqrt());
                }
            }
            self.forces[i] = force; //-
        } //-
        //+ *out = force; });
        for (body, force) in self.bodies.iter_mut().zip(&self.forces) {
            for k in 0..3 {
                body.velocity[k] += dt * force[k];
                body.position[k] += dt * body.velocity[k];
            }
        }
    }
}

fn main() {
    let n = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let body = |i| Body { position: [1.1, 2.3, 3.7].map(|f: f64| (f * i as f64).sin()), velocity: [0.0; 3] };
    let mut system = System { bodies: (0..n).map(body).collect(), forces: vec![[0.0; 3]; n] };
    for _ in 0..40 {
        system.step(0.001);
    }
    println!("{:?}", system.bodies[n / 2].position);
}
