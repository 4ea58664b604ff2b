//! The object in the text of a statement that waits for it or makes it.
//!
//! It only labels a report's row, beside the line that it came from, so text is enough.

/// Methods that are called on the object.
const METHODS: &[&str] = &[
    "lock",
    "lock_shared",
    "read",
    "write",
    "upgradable_read",
    "wait",
    "wait_while",
    "wait_for",
    "wait_until",
    "wait_timeout",
    "wait_timeout_while",
    "recv",
    "recv_timeout",
    "send",
    "acquire",
    "arrive_and_wait",
    "call_once",
    "get_or_init",
    "try_lock_for",
];
/// Parts of the names of functions and guards that take the object first.
const TAKERS: &[&str] = &[
    "lock",
    "pthread_cond_",
    "pthread_mutex_",
    "pthread_barrier_",
    "pthread_spin_",
    "sem_",
    "mtx_",
    "cnd_",
    "_sync_",
    "call_once",
];

pub fn object_in(statement: &str) -> Option<&str> {
    receivers(statement).next().or_else(|| first_argument(statement))
}

/// The name in `#pragma omp critical(NAME)`.
pub fn critical_name(statement: &str) -> Option<&str> {
    let named = statement.split_once("omp critical")?.1.trim_start().strip_prefix('(')?;
    Some(named.split_once(')')?.0.trim())
}

/// What a `for` loop or an iterator chain reads.
pub fn iterated(statement: &str) -> Option<&str> {
    let chained = statement.split_once(".iter()").or(statement.split_once(".into_iter()"));
    let looped = || statement.strip_prefix("for ")?.split_once(" {");
    let (before, _) = chained.or_else(looped)?;
    Some(&before[path_start(before)..]).filter(|path| !path.is_empty())
}

/// In the order of the calls.
pub fn receivers(statement: &str) -> impl Iterator<Item = &str> {
    statement.match_indices('(').filter_map(|(open, _)| {
        let callee = &statement[..open];
        let before = callee.trim_end_matches(is_in_name);
        let receiver = before.strip_suffix('.').or(before.strip_suffix("->"))?;
        let path = &receiver[path_start(receiver)..];
        (METHODS.contains(&&callee[before.len()..]) && !path.is_empty()).then_some(path)
    })
}

fn first_argument(statement: &str) -> Option<&str> {
    statement.match_indices(['(', '{']).find_map(|(open, _)| {
        let callee =
            statement[..open].rsplit([';', '(', ')', '{', '}', '=']).next()?.to_lowercase();
        let rest = &statement[open + 1..];
        let argument = rest[..rest.find([',', ')', '}'])?].trim().trim_start_matches(['&', '*']);
        let is_path = !argument.is_empty() && path_start(argument) == 0;
        (is_path && TAKERS.iter().any(|part| callee.contains(part))).then_some(argument)
    })
}

/// Where the path of fields, indices and calls that ends `text` begins.
fn path_start(text: &str) -> usize {
    let mut depth = 0;
    let outside = text.char_indices().rev().find(|&(at, character)| {
        match character {
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_in_name(character) || matches!(character, '.' | ':') => {}
            _ => {
                return !(text[at..].starts_with("->")
                    || text[..at + character.len_utf8()].ends_with("->"));
            }
        }
        false
    });
    outside.map_or(0, |(at, character)| at + character.len_utf8())
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_object_or_nothing() {
        for (statement, object) in [
            ("if (pthread_mutex_lock(&queue->lock) != 0)", Some("queue->lock")),
            ("pthread_cond_wait(&cells[i % 4].ready, &mutex);", Some("cells[i % 4].ready")),
            ("std::lock_guard<std::mutex> guard{this->größe};", Some("this->größe")),
            ("*self.shards[hash(key)].lock().unwrap() += 1;", Some("self.shards[hash(key)]")),
            ("let total = 1 + *state::TOTAL.read().unwrap();", Some("state::TOTAL")),
            ("gate->wait(guard, [] { return open; });", Some("gate")),
            ("println!(\"→ {x}\");", None),
        ] {
            assert_eq!(super::object_in(statement), object, "{statement}");
        }
    }

    #[test]
    fn finds_a_channel_that_is_iterated() {
        for statement in ["for job in &self.jobs {", "let best = self.jobs.into_iter().min();"] {
            assert_eq!(super::iterated(statement), Some("self.jobs"), "{statement}");
        }
    }
}
