//! Two recursive calls as `rayon::join` or as OpenMP tasks, down to a fixed depth.

use std::path::Path;

use advisor_plan::{Fork, Guidance};
use advisor_results::advise::Obstacle;
use advisor_source::Index;
use advisor_source::tree::{Kind, Node};

use crate::Rewrite;
use crate::layout::{Layout, Splices, declaration, relative_lines};

/// The depths to time: one that balances uneven halves, and one for short recursions.
const DEPTHS: [u32; 2] = [10, 4];

const JOIN: &str =
    "/// Runs both on threads, unless the recursion is so deep that tasks would be too short.
fn fork<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    thread_local!(static DEPTH: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    fn at<R>(depth: u32, run: impl FnOnce() -> R) -> R {
        let before = DEPTH.with(|own| own.replace(depth));
        let result = run();
        DEPTH.with(|own| own.set(before));
        result
    }
    let depth = DEPTH.with(std::cell::Cell::get) + 1;
    if depth > \0 {
        return (a(), b());
    } else if depth == 1 {
        let _ = rayon::ThreadPoolBuilder::new().stack_size(16 << 20).build_global();
    }
    rayon::join(|| at(depth, a), || at(depth, b))
}";

/// The rewrites of the fork whose first call is on this line, best first.
pub fn fork_rewrites(
    index: &Index,
    file: &Path,
    line: u32,
    guidance: &Guidance,
) -> Result<Vec<Rewrite>, Obstacle> {
    let write = || {
        let functions = index.file(file).into_iter().flat_map(|file| file.nodes());
        let forks = functions
            .filter(|node| node.kind() == Kind::Function && !node.resolved().is_generic)
            .filter_map(Fork::of);
        let forks: Vec<_> = forks.filter(|fork| fork.calls[0].line() == line).collect();
        let [fork] = forks[..] else { return Err(Obstacle::Form) };
        let assumptions = fork.plan(index, guidance)?;
        let rewrite = |(approach, depth)| {
            let is_rust = fork.function.is_rust();
            let splices = if is_rust { joined(&fork, depth) } else { as_tasks(&fork, depth) };
            Some(Rewrite {
                form: format!(
                    "{}, to a depth of {depth}",
                    if is_rust { "rayon::join" } else { "#pragma omp task" }
                ),
                approach,
                reordered_bits: None,
                guards: Vec::new(),
                assumptions: assumptions.clone(),
                interface_changes: Vec::new(),
                type_edits: Default::default(),
                splices: [(file.to_owned(), splices?)].into(),
            })
        };
        (0..).zip(DEPTHS).map(rewrite).collect::<Option<_>>().ok_or(Obstacle::Form)
    };
    advisor_source::on_parser_stack(|| Ok(write())).unwrap_or(Err(Obstacle::Form))
}

/// Names that the function does not use.
fn fresh<const N: usize>(fork: &Fork, wishes: [&str; N]) -> [String; N] {
    let text = fork.function.text();
    wishes.map(|wish| {
        if crate::layout::has_word(&text, wish) { format!("{wish}_part") } else { wish.into() }
    })
}

/// `&mut v[..p]` and `&mut v[p..]` or `&mut v[p + 1..]`, which the borrow checker takes only as one split.
fn split_slices(fork: &Fork, splices: &mut Splices) -> Vec<String> {
    fn slice(argument: Node<'_>) -> Option<(Node<'_>, Node<'_>, Node<'_>)> {
        let element = argument.child(0).filter(|element| {
            argument.kind() == Kind::AddressOf { mutable: true } && element.kind() == Kind::Index
        })?;
        Some((argument, element.child(0)?, element.child(1).filter(|range| range.name() == "..")?))
    }
    let mut lines = Vec::new();
    for (low, high) in fork.calls[0].children().zip(fork.calls[1].children()) {
        let Some(((low, base, first), (high, other, second))) = slice(low).zip(slice(high)) else {
            continue;
        };
        let starts_at_zero = first.starts_with("..") || first.starts_with("0..");
        let (Some(end), Some(start)) = (first.last_child(), second.child(0)) else { continue };
        let gap = start.child(1).filter(|gap| {
            start.name() == "+"
                && gap.kind() == Kind::Literal
                && start.child(0).is_some_and(|at| at.is_same_as(end))
        });
        if !base.is_same_as(other)
            || !starts_at_zero
            || !second.text().ends_with("..")
            || gap.is_none() && !start.is_same_as(end)
        {
            continue;
        }
        let [front, back] =
            fresh(fork, [&format!("{}_front", base.name()), &format!("{}_back", base.name())]);
        lines.push(format!(
            "let ({front}, {back}) = {}.split_at_mut({});",
            base.text(),
            end.text()
        ));
        splices.replace(
            high.span(),
            gap.map_or(back.clone(), |gap| format!("&mut {back}[{}..]", gap.text())),
        );
        splices.replace(low.span(), front);
    }
    lines
}

fn joined(fork: &Fork, depth: u32) -> Option<Splices> {
    let (mut splices, file) = (Splices::default(), fork.function.file);
    let ([first, last], [name, left, right]) =
        (fork.statements, fresh(fork, ["fork", "first", "second"]));
    let mut lines = split_slices(fork, &mut splices);
    let [a, b] = fork.parts().map(|part| splices.take_within(file, part.span()));
    let call = format!("{name}(|| {}, || {});", a?, b?);
    let helper = JOIN.replace('\0', &depth.to_string()).replacen("fork", &name, 1);
    splices.above(
        fork.function.last_child()?.child(0)?,
        &helper.lines().map(str::to_owned).collect::<Vec<_>>(),
    );
    if fork.is_whole {
        splices.replace(first.start()..last.full_span().end, call);
    } else {
        lines.push(format!("let ({left}, {right}) = {call}"));
        splices.replace(fork.calls[0].span(), left);
        splices.replace(fork.calls[1].span(), right);
    }
    splices.above(first, &lines);
    Some(splices)
}

fn as_tasks(fork: &Fork, depth: u32) -> Option<Splices> {
    let (mut splices, function, call) = (Splices::default(), fork.function, fork.calls[0]);
    let [here, level, before, result, left, right] =
        fresh(fork, ["fork_depth", "depth", "depth_before", "result", "first", "second"]);
    let ([first, last], step) = (fork.statements, fork.statements[0].indent_step());
    let is_plain = fork.parts().iter().all(Layout::is_spelled) && !call.resolved().is_reference;
    let names: Option<Vec<_>> = function
        .parameters()
        .map(|declare| Some(declare.child(0)?.name()).filter(|name| !name.is_empty()))
        .collect();
    let again = format!("{}({})", function.name(), names.filter(|_| is_plain)?.join(", "));
    let has_value = call.type_name() != "void";
    let inside = |lines: Vec<String>| lines.into_iter().map(|line| format!("{step}{line}"));
    let region = [
        has_value.then(|| format!("{};", declaration(call, &result))),
        Some("#pragma omp parallel".into()),
        Some("#pragma omp single".into()),
        Some("{".into()),
        Some(format!("{step}{here} = 1;")),
        Some(format!(
            "{step}{}{again};",
            if has_value { format!("{result} = ") } else { String::new() }
        )),
        Some(format!("{step}{here} = 0;")),
        Some("}".into()),
        Some(if has_value { format!("return {result};") } else { "return;".into() }),
    ];
    let opening = [
        format!("static __thread int {here};"),
        "/* The outermost call starts the threads. */".into(),
        format!("if (!{here}) {{"),
    ];
    let opening: Vec<_> = opening
        .into_iter()
        .chain(inside(region.into_iter().flatten().collect()))
        .chain(["}".into()])
        .collect();
    splices.above(function.last_child()?.child(0)?, &opening);

    let code = |(part, name): (Node, &String)| match fork.is_whole {
        true => relative_lines(&part.file.text(part.full_span()), &part.line_indent()).collect(),
        false => vec![format!("{name} = {};", part.text())],
    };
    let [a, b]: [Vec<String>; 2] = [(fork.parts()[0], &left), (fork.parts()[1], &right)].map(code);
    let task = [
        vec![format!("int {before} = {here};"), format!("{here} = {level} + 1;")],
        a.clone(),
        vec![format!("{here} = {before};")],
    ];
    let forked = [
        vec![
            format!("int {level} = {here};"),
            "#pragma omp task default(shared)".into(),
            "{".into(),
        ],
        inside(task.concat()).collect(),
        vec!["}".into(), format!("{here} = {level} + 1;")],
        b.clone(),
        vec![format!("{here} = {level};"), "#pragma omp taskwait".into()],
    ];
    let mut lines: Vec<_> = [&left, &right]
        .iter()
        .filter(|_| !fork.is_whole)
        .map(|name| format!("{};", declaration(call, name)))
        .collect();
    lines.push(format!("if ({here} > {depth}) {{"));
    lines.extend(
        inside([a, b].concat())
            .chain(["} else {".into()])
            .chain(inside(forked.concat()))
            .chain(["}".into()]),
    );
    if fork.is_whole {
        splices.replace(
            first.start()..last.full_span().end,
            lines.join(&format!("\n{}", first.own_indent())),
        );
    } else {
        splices.above(first, &lines);
        splices.replace(fork.calls[0].span(), left);
        splices.replace(fork.calls[1].span(), right);
    }
    Some(splices)
}
