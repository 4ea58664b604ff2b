//! Finds annotations by their spelling alone, so that a tree can be listed without building it.

use std::path::Path;

use advisor_results::{Annotation, Language};
use anyhow::{Result, anyhow};
use proc_macro2::{TokenStream, TokenTree};

use crate::c::skip_trivia;
use crate::file::{language_of, on_parser_stack, read};

const C_HEADER: &str = "advisor-annotate.h";
/// Other crates have macros of these names, but Advisor's start with a string.
const NAMED_RUST_MACROS: &[&str] = &["site", "task", "lock"];
const UNNAMED_RUST_MACROS: &[&str] = &[
    "reduction_uses",
    "induction_uses",
    "observe_uses",
    "clear_uses",
    "record_allocation",
    "record_deallocation",
    "disable_observation",
    "disable_collection",
];
/// What follows `ANNOTATE_` starts with one of these. Sanitizers use the same prefix.
const C_MACROS: &[&str] = &[
    "SITE_",
    "TASK_",
    "ITERATION_TASK",
    "LOCK_",
    "RECORD_",
    "INDUCTION_USES",
    "REDUCTION_USES",
    "OBSERVE_USES",
    "CLEAR_USES",
    "DISABLE_",
    "AGGREGATE_TASK",
];

/// In source order. A file in another language has none.
pub fn annotations_in(path: &Path) -> Result<Vec<Annotation>> {
    let found = match language_of(path).filter(|_| !path.ends_with(C_HEADER)) {
        None => Vec::new(),
        Some(Language::C | Language::Cpp) => in_c(&read(path)?),
        Some(Language::Rust) => on_parser_stack(|| {
            let tokens = String::from_utf8_lossy(&read(path)?).parse();
            let mut found = Vec::new();
            in_rust(tokens.map_err(|_| anyhow!("it is not valid Rust"))?, &mut found);
            Ok(found)
        })?,
    };
    let file = path.display().to_string();
    let annotation = |(kind, name, line)| Annotation { kind, name, file: file.clone(), line };
    Ok(found.into_iter().map(annotation).collect())
}

/// The macro, its name or first argument, and its line.
type Found = (String, String, u32);

fn in_rust(tokens: TokenStream, found: &mut Vec<Found>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for at in 0..tokens.len() {
        match &tokens[at..] {
            [TokenTree::Ident(word), TokenTree::Punct(bang), TokenTree::Group(arguments), ..]
                if bang.as_char() == '!' =>
            {
                let first = arguments.stream().into_iter().next();
                let name = first.and_then(|first| syn::parse2::<syn::LitStr>(first.into()).ok());
                let name = match name {
                    Some(name) if NAMED_RUST_MACROS.iter().any(|known| word == known) => {
                        name.value()
                    }
                    _ if UNNAMED_RUST_MACROS.iter().any(|known| word == known) => String::new(),
                    _ => continue,
                };
                found.push((format!("{word}!"), name, word.span().start().line as u32));
            }
            [TokenTree::Group(group), ..] => in_rust(group.stream(), found),
            _ => {}
        }
    }
}

fn in_c(bytes: &[u8]) -> Vec<Found> {
    let (mut found, mut line, mut end) = (Vec::new(), 1, 0);
    let (mut previous, mut counted) = (&bytes[..0], 0);
    loop {
        let start = skip_trivia(bytes, end);
        if start >= bytes.len() {
            return found;
        }
        end = start + token_length(&bytes[start..]);
        let token = &bytes[start..end];
        let is_ours = |rest: &[u8]| C_MACROS.iter().any(|known| rest.starts_with(known.as_bytes()));
        let is_use = ![&b"define"[..], b"undef", b"ifdef", b"ifndef"].contains(&previous);
        if is_use && token.strip_prefix(b"ANNOTATE_").is_some_and(is_ours) {
            line += bytes[counted..start].iter().filter(|&&byte| byte == b'\n').count() as u32;
            counted = start;
            let name = first_argument(&bytes[skip_trivia(bytes, end).min(bytes.len())..]);
            found.push((String::from_utf8_lossy(token).into_owned(), name, line));
        }
        previous = token;
    }
}

/// Of a word, a number, a quoted literal or one other character.
fn token_length(rest: &[u8]) -> usize {
    match rest[0] {
        quote @ (b'"' | b'\'') => {
            let mut at = 1;
            while at < rest.len() && rest[at] != quote && rest[at] != b'\n' {
                at += 1 + usize::from(rest[at] == b'\\');
            }
            rest.len().min(at + 1)
        }
        first => {
            // In a number, an apostrophe separates digits.
            let continues = |&&byte: &&u8| {
                byte.is_ascii_alphanumeric()
                    || byte == b'_'
                    || (byte == b'\'' && first.is_ascii_digit())
            };
            rest.iter().take_while(continues).count().max(1)
        }
    }
}

fn first_argument(rest: &[u8]) -> String {
    let Some(rest) = rest.strip_prefix(b"(") else { return String::new() };
    let (mut end, mut depth) = (0, 0);
    loop {
        match rest.get(end) {
            Some(b'(') => depth += 1,
            Some(b')') if depth > 0 => depth -= 1,
            Some(b',') if depth > 0 => {}
            None | Some(b')' | b',' | b';') => break,
            _ => {}
        }
        end += token_length(&rest[end..]);
    }
    String::from_utf8_lossy(&rest[..end]).trim().trim_matches('"').to_owned()
}
