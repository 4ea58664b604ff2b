//! Finds a directive's statement in the source, and the locals that a region shares.
//!
//! Those are announced with their addresses. A line would not always tell which one a race is on: gcc
//! gives the store in `t = f(i)` the line of the next statement.

use std::path::PathBuf;

use advisor_program::CompiledUnit;
use advisor_source::SourceFile;
use advisor_source::tree::{Kind, Node, Shape};
use rustc_hash::FxHashMap;

use super::{Construct, Found};

/// By the file and line of a region's directive.
pub type SharedVariables = FxHashMap<(PathBuf, u32), Vec<String>>;

/// The statement that a directive belongs to.
pub fn statement<'a>(file: &'a SourceFile, found: &Found) -> Option<Node<'a>> {
    let from = file.line_span(found.line).start;
    // A macro that holds both the directive and the loop may start lines earlier.
    let is_macro_around = |node: &Node| {
        node.loop_body().is_some_and(|body| body.start() == node.start() && node.end() > from)
    };
    let is_candidate = |node: &Node| match found.construct.is_loop() {
        true => node.loop_parts().is_some() && (node.start() >= from || is_macro_around(node)),
        false => node.entry().discarded && node.start() >= from,
    };
    file.nodes().filter(is_candidate).min_by_key(|node| {
        let is_generic = node.function().resolved().is_generic;
        (node.start(), std::cmp::Reverse(node.end()), is_generic, std::cmp::Reverse(node.id))
    })
}

fn changed_locals(region: Node) -> Vec<String> {
    let has_address = |binding: &Node| {
        let is_register =
            binding.parent().is_some_and(|declare| declare.text().contains("register "));
        binding.shape() != Shape::Reference && !is_register && !binding.type_name().ends_with("...")
    };
    let mentions = region.descendants().filter(|node| {
        node.kind() == Kind::Name
            && (node.may_change() || matches!(node.shape(), Shape::Array | Shape::Record))
    });
    let outer = mentions
        .filter_map(Node::local)
        .filter(|binding| !binding.is_within(region) && binding.callable() == region.callable());
    let mut names: Vec<_> =
        outer.filter(has_address).map(|binding| binding.name().to_owned()).collect();
    names.sort();
    names.dedup();
    names
}

/// A file that cannot be parsed has none, so its races are named by their lines.
pub fn shared_variables(unit: &CompiledUnit, found: &[Found]) -> SharedVariables {
    let regions = || {
        found.iter().filter(|found| {
            found.construct == Construct::Region && unit.files.contains(&found.file)
        })
    };
    let mut files: Vec<_> = regions().map(|region| region.file.clone()).collect();
    files.sort();
    files.dedup();
    let sources = unit.parse(&files).unwrap_or_default();
    let variables = |region: &Found| {
        let source = sources.iter().find(|source| source.path() == region.file)?;
        Some(((region.file.clone(), region.line), changed_locals(statement(source, region)?)))
    };
    regions().filter_map(variables).collect()
}
