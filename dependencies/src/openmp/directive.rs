//! The words and clauses of one `#pragma omp` line.

use std::fmt;

/// The words that a directive's name can go on with.
const NAME_WORDS: &[&str] = &[
    "parallel",
    "for",
    "simd",
    "sections",
    "master",
    "masked",
    "taskloop",
    "teams",
    "distribute",
    "loop",
    "data",
    "enter",
    "exit",
    "update",
    "point",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clause {
    pub name: String,
    /// Without its brackets.
    pub argument: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Directive {
    /// Such as `parallel` and `for`.
    pub words: Vec<String>,
    pub clauses: Vec<Clause>,
}

/// The offset of the first of `wanted` that is in no brackets and no literal.
fn find_outermost(text: &str, wanted: char) -> Option<usize> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    text.char_indices().find_map(|(at, character)| {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' if quote.is_some() => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&open| open != character),
            _ if character == wanted && depth == 0 => return Some(at),
            '\'' if text[..at].ends_with(|digit: char| digit.is_ascii_hexdigit()) => {}
            '"' | '\'' => quote = Some(character),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        None
    })
}

impl Directive {
    /// `text` is what follows `#pragma omp`.
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut directive = Self { words: Vec::new(), clauses: Vec::new() };
        loop {
            text = text.trim_start_matches(|gap: char| gap.is_whitespace() || gap == ',');
            if text.is_empty() {
                return Some(directive).filter(|directive| !directive.words.is_empty());
            }
            let length = text
                .find(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .unwrap_or(text.len());
            let (name, rest) = Some(text.split_at(length)).filter(|_| length > 0)?;
            let (argument, rest) = match rest.trim_start().strip_prefix('(') {
                Some(inside) => find_outermost(inside, ')')
                    .map(|end| (Some(inside[..end].trim().to_owned()), &inside[end + 1..]))?,
                None => (None, rest),
            };
            let continues_name = directive.clauses.is_empty()
                && NAME_WORDS.contains(&name)
                && directive.words.first().is_none_or(|first| first != "atomic");
            if directive.words.is_empty() || continues_name {
                directive.words.push(name.to_owned());
                directive.clauses.extend(
                    argument
                        .map(|argument| Clause { name: String::new(), argument: Some(argument) }),
                );
            } else {
                directive.clauses.push(Clause { name: name.to_owned(), argument });
            }
            text = rest;
        }
    }

    pub fn name(&self) -> String {
        self.words.join(" ")
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    pub fn has(&self, clause: &str) -> bool {
        self.clauses.iter().any(|own| own.name == clause)
    }

    pub fn arguments(&self, clause: &str) -> impl Iterator<Item = &str> {
        self.clauses
            .iter()
            .filter(move |own| own.name == clause)
            .filter_map(|own| own.argument.as_deref())
    }

    /// Removes a clause, and returns its argument.
    pub fn take(&mut self, clause: &str) -> Option<String> {
        let index = self.clauses.iter().position(|own| own.name == clause)?;
        self.clauses.remove(index).argument
    }

    pub fn add(&mut self, clause: &str, argument: String) {
        self.clauses.push(Clause { name: clause.to_owned(), argument: Some(argument) });
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "#pragma omp {}", self.name())?;
        self.clauses.iter().try_for_each(|Clause { name, argument }| match argument {
            Some(argument) => write!(formatter, " {name}({argument})"),
            None => write!(formatter, " {name}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Directive;

    #[test]
    fn clauses_keep_their_brackets_and_literals() {
        let directive =
            Directive::parse("parallel for if(c == ')' && f(a, b)),private (x) nowait").unwrap();
        assert_eq!(directive.name(), "parallel for");
        assert_eq!(
            directive.to_string(),
            "#pragma omp parallel for if(c == ')' && f(a, b)) private(x) nowait"
        );
        assert_eq!(Directive::parse("atomic update").unwrap().name(), "atomic");
        assert_eq!(Directive::parse("for private(x"), None);
    }
}
