//! Builds a bounding volume hierarchy over scattered boxes: `bvh BOXES`.

mod common;

use bvh::aabb::{Aabb, Bounded};
use bvh::bounding_hierarchy::{BHShape, BoundingHierarchy};

struct Shape {
    bounds: Aabb<f32, 3>,
    node: usize,
}

impl Bounded<f32, 3> for Shape {
    fn aabb(&self) -> Aabb<f32, 3> {
        self.bounds
    }
}

impl BHShape<f32, 3> for Shape {
    fn set_bh_node_index(&mut self, node: usize) {
        self.node = node;
    }

    fn bh_node_index(&self) -> usize {
        self.node
    }
}

fn main() {
    let mut random = common::Random(1);
    let shape = |_| {
        let corner = [(); 3].map(|()| 1000.0 * random.fraction());
        Shape { bounds: Aabb::with_bounds(corner.into(), corner.map(|x| x + 1.0).into()), node: 0 }
    };
    let mut shapes: Vec<_> = (0..common::argument(1)).map(shape).collect();
    let tree: bvh::bvh::Bvh<f32, 3> = BoundingHierarchy::build(&mut shapes);
    println!(
        "{} nodes, {:016x}",
        tree.nodes.len(),
        common::checksum(shapes.iter().map(|shape| shape.node as u64))
    );
}
