//! Whether a change reorders a floating-point sum or product, whose last digits may then differ.

use advisor_advise::tolerance_for_reordered;
use regex::Regex;

use crate::changes::{ChangedFile, Changes};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn rust_bits(file: &ChangedFile) -> Option<u32> {
    let combines = pattern(r"\.(sum|product|reduce|reduce_with|fold|lock)\b|\b(into_)?par_\w+\(");
    let has_total = pattern(r"\.(sum|product|reduce|reduce_with|fold|lock)\b").is_match(&file.text);
    let bits = [32, 64].into_iter().find(|bits| file.text.contains(&format!("f{bits}")));
    bits.filter(|_| has_total && file.new_lines().any(|(_, line)| combines.is_match(line)))
}

fn c_bits(file: &ChangedFile) -> Option<u32> {
    let (clause, exclusion) = (
        pattern(r"reduction\s*\(\s*[-+*]\s*:([^)]*)"),
        pattern(r"omp\s+(atomic|critical)|mutex|lock"),
    );
    let (update, word) = (pattern(r"(\w+)\s*(\[.*\])?\s*[-+*]="), pattern(r"\w+"));
    let lines: Vec<_> = file.text.lines().collect();
    let mut names = Vec::new();
    for (number, line) in file.new_lines() {
        let listed = clause
            .captures_iter(line)
            .filter_map(|parts| parts.get(1))
            .flat_map(|list| list.as_str().split(','));
        names.extend(listed.filter_map(|item| word.find(item)));
        let guarded =
            lines.iter().skip(number as usize).take(3).filter(|_| exclusion.is_match(line));
        names.extend(guarded.filter_map(|line| update.captures(line)?.get(1)));
    }
    let types = pattern(r"\b(float|double|int|long|unsigned|size_t|u?int\d+_t)\b");
    let bits = |name: &regex::Match| {
        let mention = pattern(&format!(r"\b{}\b", name.as_str()));
        let type_before = |statement: &str| {
            let before = &statement[..mention.find(statement)?.start()];
            Some(types.find_iter(before).last()?.as_str().to_owned())
        };
        // One function's `sum` may be a whole number, and another's not.
        let declared: Vec<_> = file.text.split([';', '{', '}']).filter_map(type_before).collect();
        let has = |wanted: &str| declared.iter().any(|found| found == wanted);
        // With no known type it has one of the user's, such as `real`.
        if has("float") { Some(32) } else { (has("double") || declared.is_empty()).then_some(64) }
    };
    names.iter().filter_map(bits).min()
}

/// It goes by the text of the changed lines. Where that misses a sum, the user gives a tolerance.
pub fn for_reordered_sums(changes: &Changes) -> Option<f64> {
    let bits =
        changes.files().filter_map(|(path, file)| match advisor_source::language_of(path)? {
            advisor_results::Language::Rust => rust_bits(file),
            _ => c_bits(file),
        });
    bits.min().map(tolerance_for_reordered)
}

#[cfg(test)]
mod tests {
    use super::{ChangedFile, c_bits};

    #[test]
    fn only_a_sum_of_fractions_is_reordered() {
        let bits = |declaration: &str| {
            let text = format!("{declaration}\n#pragma omp parallel for reduction(+: sum)\n");
            c_bits(&ChangedFile { text, lines: [2].into() })
        };
        assert_eq!(bits("long n = atol(text), sum = 0;"), None);
        assert_eq!(bits("float x, sum;"), Some(32));
        assert_eq!(bits("real sum;"), Some(64));
    }
}
