//! Prints a loop as `kernel_N`, which holds it, and `run_N`, which owns its data.

use crate::Language;
use crate::arrays::{Access, Array};
use crate::grammar::{Loop, Storage};
use crate::notation::{indent, observe_scalars, prefix_words, to_c, words};

/// Opens each loop's code, before its number.
pub const MARKER: &str = "// Loop ";
const SCALARS: [&str; 6] = ["n", "w", "stride", "k", "m", "flag"];

/// A value that the kernel takes from its caller.
struct Parameter<'a> {
    name: &'a str,
    declaration: String,
    argument: String,
    is_array: bool,
}

/// The code around the kernel.
#[derive(Default)]
struct Frame<'a> {
    setup: String,
    parameters: Vec<Parameter<'a>>,
    finish: String,
}

impl<'a> Frame<'a> {
    fn pass(&mut self, name: &'a str, declaration: String) {
        self.parameters.push(Parameter {
            name,
            declaration,
            argument: name.into(),
            is_array: false,
        });
    }

    fn add_rust_array(&mut self, array: &Array<'a>) {
        let Array { name, length, .. } = *array;
        let mutable = if array.is_written() { "mut " } else { "" };
        self.setup +=
            &format!("let {mutable}{name} = make_{}({length}, input);\n", array.contents());
        self.parameters.push(Parameter {
            name,
            declaration: format!("{name}: &{mutable}[{}]", array.element_type()),
            argument: format!("&{mutable}{name}"),
            is_array: true,
        });
        self.finish.extend(array.observer().map(|observer| format!("{observer}(&{name});\n")));
    }

    fn add_c_array(&mut self, array: &Array<'a>, is_vector: bool) {
        let (Array { name, length, .. }, element) = (*array, array.element_type());
        let constant = if array.is_written() { "" } else { "const " };
        let (declaration, start) = if is_vector {
            self.setup += &format!("std::vector<{element}> {name}({length});\n");
            (format!("{constant}std::vector<{element}> &{name}"), format!("{name}.data()"))
        } else {
            self.setup +=
                &format!("{element} *{name} = ({element} *)calloc({length}, sizeof *{name});\n");
            (format!("{constant}{element} *{name}"), name.to_owned())
        };
        self.setup += &format!("fill_{}({start}, {length}, input);\n", array.contents());
        self.parameters.push(Parameter {
            name,
            declaration,
            argument: name.into(),
            is_array: true,
        });
        self.finish.extend(array.observer().map(|call| format!("{call}({start}, {length});\n")));
    }

    fn new(used: &'a str, language: Language) -> Self {
        let (mut frame, used, is_rust) = (Self::default(), words(used), language == Language::Rust);
        for name in SCALARS {
            let dot = if is_rust { "." } else { "->" };
            frame.setup += &format!("let {name}: usize = input{dot}{name};\n");
            if used.contains(name) {
                let typed = if is_rust { format!("{name}: usize") } else { format!("long {name}") };
                frame.pass(name, typed);
            }
        }
        if used.contains("op") {
            let (declaration, choice) = if is_rust {
                ("op: fn(i64) -> i64", "if flag != 0 { mix_and_ticket } else { mix }")
            } else {
                ("long (*op)(long)", "flag ? mix_and_ticket : mix")
            };
            let keyword = if is_rust { "let " } else { "" };
            frame.setup += &format!("{keyword}{declaration} = {choice};\n");
            frame.pass("op", declaration.into());
        }
        let arrays: Vec<_> = used.iter().filter_map(|name| Array::named(name, language)).collect();
        let aliases: Vec<_> = arrays.iter().filter(|it| it.access == Access::Alias).collect();
        for array in &arrays {
            match language {
                Language::Rust => frame.add_rust_array(array),
                _ => frame.add_c_array(array, language == Language::Cpp && aliases.is_empty()),
            }
        }
        for Array { name, .. } in aliases {
            let target = name.replace("alias", "wide");
            frame.setup += &format!("{name} = input->overlaps ? {target} + 2 : {name};\n");
        }
        frame
    }
}

fn list<'a>(parameters: &[&'a Parameter], part: impl Fn(&'a Parameter) -> &'a str) -> String {
    parameters.iter().map(|parameter| part(parameter)).collect::<Vec<_>>().join(", ")
}

/// The definition of a struct of these arrays, the statement that makes one, and its parameter.
fn state(number: usize, fields: &[&Parameter], is_rust: bool) -> (String, String, String) {
    let name = format!("State{number}");
    let lines = |line: &dyn Fn(&Parameter) -> String| -> String {
        fields.iter().map(|field| line(field)).collect()
    };
    if is_rust {
        let members = lines(&|field| field.declaration.replace('&', "&'a ") + ",\n");
        let values = lines(&|field| format!("{}: {}, ", field.name, field.argument));
        (
            format!("struct {name}<'a> {{\n{members}}}\n"),
            format!("let mut state = {name} {{ {values}}};\n"),
            format!("s: &mut {name}"),
        )
    } else {
        (
            format!("struct {name} {{\n{}}};\n", lines(&|field| field.declaration.clone() + ";\n")),
            format!("struct {name} state = {{{}}};\n", list(fields, |field| &field.argument)),
            format!("struct {name} *s"),
        )
    }
}

/// The code, and the line of the loop within it, counted from 1.
pub fn print(drawn: &Loop, number: usize, language: Language) -> (String, usize) {
    let is_rust = language == Language::Rust;
    let Loop { before, header, body, after, .. } = drawn;
    let observe = observe_scalars(before);
    let kernel = format!("{before}{header}\n{body}}}\n{observe}{after}");
    let Frame { setup, parameters, finish } = Frame::new(&kernel, language);
    let (keyword, run) = if is_rust {
        ("fn", format!("pub fn run_{number}(input: &Input) {{"))
    } else {
        ("void", format!("void run_{number}(const struct input *input) {{"))
    };
    let code = if drawn.storage == Storage::Locals {
        format!("{run}\n{setup}{kernel}{finish}}}\n")
    } else {
        let (fields, passed): (Vec<_>, Vec<_>) =
            parameters.iter().partition(|it| it.is_array && drawn.storage == Storage::Fields);
        let mut declarations = vec![list(&passed, |it| &it.declaration)];
        let mut arguments = vec![list(&passed, |it| &it.argument)];
        let (mut definition, mut creation) = Default::default();
        if !fields.is_empty() {
            let parameter;
            (definition, creation, parameter) = state(number, &fields, is_rust);
            declarations.push(parameter);
            arguments.push("&mut state".into());
        }
        let [declarations, arguments] = [declarations, arguments]
            .map(|parts| parts.join(", ").trim_start_matches(", ").to_owned());
        let kernel = prefix_words(&kernel, if is_rust { "s." } else { "s->" }, |word| {
            fields.iter().any(|field| field.name == word)
        });
        format!(
            "{definition}{keyword} kernel_{number}({declarations}) {{\n{kernel}}}\n\
             {run}\n{setup}{creation}kernel_{number}({arguments});\n{finish}}}\n"
        )
    };
    let code = indent(&if is_rust { code } else { to_c(&code) });
    let code = format!("{MARKER}{number}: {}\n{code}\n", drawn.statements.join(", "));
    let line = code
        .lines()
        .position(|line| line.starts_with("    for ") || line.starts_with("    while "));
    (code, line.expect("every header is a `for` or a `while`") + 1)
}
