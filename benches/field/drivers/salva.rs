//! Lets a square of water collapse in a basin, by smoothed particles: `salva SIDE STEPS`.

mod common;

use salva2d::LiquidWorld;
use salva2d::math::Vector;
use salva2d::object::{Boundary, Fluid};
use salva2d::solver::DFSPHSolver;

const RADIUS: f32 = 0.05;

fn main() {
    let side = common::argument(1);
    let at = |x: usize, y: usize| Vector::new(x as f32, y as f32) * 2.0 * RADIUS;
    let water = (0..side * side).map(|index| at(1 + index % side, 1 + index / side)).collect();
    let basin =
        (0..2 * side).flat_map(|step| [at(step, 0), at(0, step + 1), at(2 * side, step)]).collect();
    let solver: DFSPHSolver = DFSPHSolver::new();
    let mut world = LiquidWorld::new(solver, RADIUS, 2.0, 1.0);
    let fluid = world.add_fluid(Fluid::new(water, RADIUS, 1000.0, Default::default()));
    world.add_boundary(Boundary::new(basin, Default::default()));
    for _ in 0..common::argument(2) {
        world.step(0.005, &Vector::new(0.0, -9.81));
    }
    let positions = &world.fluids()[fluid].positions;
    println!(
        "mean height {:.3}",
        positions.iter().map(|point| f64::from(point.y)).sum::<f64>() / positions.len() as f64
    );
}
