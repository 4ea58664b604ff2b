//! Finds loops in a function's control-flow graph.
//!
//! A loop is a strongly connected component. Cutting the edges into its entry blocks leaves the
//! loops inside it. Unlike dominators, this also finds loops with several entries, which jump
//! threading makes. Loops that share an entry block come out as one.

use std::ops::Range;

use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

use super::{Flow, Instruction, Loop, LoopIndex};

/// Deeper nests than this come only from generated state machines, and take quadratic time.
const DEEPEST_NEST: usize = 24;

/// Nodes are indices of basic blocks.
type Graph = DiGraphMap<usize, (), rustc_hash::FxBuildHasher>;

/// Marks each instruction with its loop, and returns the loops.
pub(super) fn find(instructions: &mut [Instruction]) -> Vec<Loop> {
    let blocks = basic_blocks(instructions);
    let whole = control_flow(instructions, &blocks);
    let mut loops = Vec::new();
    let mut pending = vec![(whole.clone(), None, 0)];
    while let Some((graph, parent, depth)) = pending.pop() {
        for component in petgraph::algo::kosaraju_scc(&graph) {
            if component.len() == 1 && !graph.contains_edge(component[0], component[0]) {
                continue;
            }
            let index = LoopIndex(loops.len());
            let mut controls = Vec::new();
            let members: FxHashSet<usize> = component.iter().copied().collect();
            let is_entry = |block: usize| {
                let mut sources = whole.neighbors_directed(block, petgraph::Incoming);
                block == 0 || sources.any(|source| !members.contains(&source))
            };
            let mut entries: FxHashSet<_> =
                members.iter().copied().filter(|&b| is_entry(b)).collect();
            if entries.is_empty() {
                entries.extend(component.iter().min());
            }
            let mut inside = Graph::default();
            for &block in &component {
                let body = &mut instructions[blocks[block].clone()];
                body.iter_mut().for_each(|instruction| instruction.in_loop = Some(index));
                let stays = |to: &usize| members.contains(to) && !entries.contains(to);
                if !whole.neighbors(block).all(|to| stays(&to)) {
                    controls.extend(body.last().map(|last| last.address));
                }
                inside.extend(graph.neighbors(block).filter(stays).map(|to| (block, to)));
            }
            loops.push(Loop { parent, controls });
            if depth < DEEPEST_NEST {
                pending.push((inside, Some(index), depth + 1));
            }
        }
    }
    loops
}

fn target_of(instructions: &[Instruction], flow: Flow) -> Option<usize> {
    let (Flow::Jump(target) | Flow::Branch(target)) = flow else { return None };
    instructions.binary_search_by_key(&target, |instruction| instruction.address).ok()
}

/// Ranges of instruction indices. Padding is a block of its own.
fn basic_blocks(instructions: &[Instruction]) -> Vec<Range<usize>> {
    let mut starts = vec![0, instructions.len()];
    for (index, instruction) in instructions.iter().enumerate() {
        if instruction.flow != Flow::Next {
            starts.push(index + 1);
        }
        starts.extend(target_of(instructions, instruction.flow));
    }
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn control_flow(instructions: &[Instruction], blocks: &[Range<usize>]) -> Graph {
    let mut graph = Graph::default();
    let mut indirect_jumps = Vec::new();
    let mut edges = Vec::new();
    for (block, range) in blocks.iter().enumerate() {
        graph.add_node(block);
        let flow = instructions[range.end - 1].flow;
        if let Some(target) = target_of(instructions, flow) {
            edges.push((block, blocks.partition_point(|other| other.start < target)));
        }
        if flow == Flow::IndirectJump {
            indirect_jumps.push(block);
        }
    }
    graph.extend(edges);
    let mut unreached = Vec::new();
    for (block, range) in blocks.iter().enumerate() {
        let flow = instructions[range.end - 1].flow;
        if block > 0 && graph.neighbors_directed(block, petgraph::Incoming).next().is_none() {
            if range.len() == 1 && flow == Flow::Padding {
                continue;
            }
            unreached.push(block);
        }
        if matches!(flow, Flow::Next | Flow::Padding | Flow::Branch(_)) && block + 1 < blocks.len()
        {
            graph.add_edge(block, block + 1, ());
        }
    }
    // Jump tables are not read. A block that nothing else leads to is taken for a case of the
    // last indirect jump before it, which is how compilers lay a `switch` out.
    for case in unreached {
        let earlier = indirect_jumps.partition_point(|&jump| jump < case);
        if let Some(&jump) = indirect_jumps.get(earlier.saturating_sub(1)) {
            graph.add_edge(jump, case, ());
        }
    }
    graph
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::FileAddress;

    /// The depth of the loop nest at each instruction.
    fn depths(code: &[u8]) -> Vec<usize> {
        let mut instructions = super::super::arch::decode(code, FileAddress(0x1000));
        let loops = find(&mut instructions);
        let depth = |innermost| {
            std::iter::successors(innermost, |at: &LoopIndex| loops[at.0].parent).count()
        };
        instructions.iter().map(|instruction| depth(instruction.in_loop)).collect()
    }

    #[test]
    fn finds_nested_loops() {
        // outer: xor ecx,ecx; inner: dec ecx; jnz inner; dec edx; jnz outer; ret
        let code = [0x31, 0xc9, 0xff, 0xc9, 0x75, 0xfc, 0xff, 0xca, 0x75, 0xf6, 0xc3];
        assert_eq!(depths(&code), [1, 2, 2, 1, 1, 0]);
    }

    #[test]
    fn finds_a_loop_with_two_entries() {
        // jz second; first: dec ecx; second: dec edx; jnz first; ret
        let code = [0x74, 0x02, 0xff, 0xc9, 0xff, 0xca, 0x75, 0xfa, 0xc3];
        assert_eq!(depths(&code), [0, 1, 1, 1, 0]);
    }

    #[test]
    fn finds_a_loop_through_a_jump_table() {
        // top: jmp rax; nop; case: dec ecx; jmp top; other case: ret
        let code = [0xff, 0xe0, 0x90, 0xff, 0xc9, 0xeb, 0xf9, 0xc3];
        assert_eq!(depths(&code), [1, 0, 1, 1, 0]);
    }
}
