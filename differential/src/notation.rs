//! The grammar's notation: a few forms of Rust, one to a line, that also read as C.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants")
}

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));
static SCALAR: LazyLock<Regex> = LazyLock::new(|| pattern(r"let mut (\w+): (\w+) ="));
static TO_C: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rules = [
        (r"let (?:mut )?(\w+): (\w+) =", "$2 $1 ="),
        (r"(?m)^ *(if|while) (.*) \{$", "$1 ($2) {"),
        (r"for (\w+) in (\w+)\.\.(\w+) \{", "for (long $1 = $2; $1 < $3; $1++) {"),
        (r" as (i64|usize)", ""),
        (r"&mut ", "&"),
        (r"f64::INFINITY", "INFINITY"),
        (r"\b(i64|usize)\b", "long"),
        (r"\bf64\b", "double"),
    ];
    rules.into_iter().map(|(from, to)| (pattern(from), to)).collect()
});

/// Lines that are C already stay as they are.
pub fn to_c(text: &str) -> String {
    TO_C.iter().fold(text.to_owned(), |text, (from, to)| from.replace_all(&text, *to).into_owned())
}

pub fn words(text: &str) -> BTreeSet<&str> {
    WORD.find_iter(text).map(|word| word.as_str()).collect()
}

pub fn prefix_words(text: &str, prefix: &str, is_chosen: impl Fn(&str) -> bool) -> String {
    let replace = |word: &regex::Captures| {
        format!("{}{}", if is_chosen(&word[0]) { prefix } else { "" }, &word[0])
    };
    WORD.replace_all(text, replace).into_owned()
}

/// Statements that add the declared scalars to the digest, but for those named `dead`.
pub fn observe_scalars(declarations: &str) -> String {
    let observe = |found: regex::Captures| match found.extract().1 {
        [name, _] if name.starts_with("dead") => String::new(),
        [name, "f64"] => format!("observe_real({name});\n"),
        [name, _] => format!("observe({name} as i64);\n"),
    };
    SCALAR.captures_iter(declarations).map(observe).collect()
}

pub fn indent(text: &str) -> String {
    let (mut indented, mut depth) = (String::new(), 0);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        indented += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}
