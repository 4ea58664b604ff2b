//! The change to a Makefile or a `CMakeLists.txt` that turns OpenMP on, where that is plain.

use std::path::{Path, PathBuf};

use advisor_results::Language;

use crate::threaded::OPENMP_FLAG;

/// The variables that recipes take their flags from, the likeliest first.
const FLAGS: [&str; 9] =
    ["CFLAGS", "CXXFLAGS", "CCFLAGS", "FLAGS", "LDFLAGS", "LDLIBS", "LIBS", "LFLAGS", "OPT"];
const COMPILERS: [&str; 10] =
    ["$(CC)", "$(CXX)", "$(LD)", "${CC}", "${CXX}", "cc", "gcc", "g++", "clang", "clang++"];

/// The build file that `build` reads, with its new contents.
pub fn with_openmp(build: &str, languages: &[Language]) -> Option<(PathBuf, Vec<u8>)> {
    let words = shlex::split(build)?;
    let after =
        |option: &str| words.iter().skip_while(|word| *word != option).nth(1).map(Path::new);
    let is_cmake = words.iter().any(|word| word == "cmake");
    let path = match (is_cmake, after(if is_cmake { "-S" } else { "-C" }).unwrap_or(Path::new("")))
    {
        _ if words.iter().any(|word| word == "cd") => return None,
        (true, folder) => folder.join("CMakeLists.txt"),
        (false, _) if !words.iter().any(|word| word == "make") => return None,
        (false, folder) => {
            let usual = ["GNUmakefile", "makefile", "Makefile"].map(Path::new);
            after("-f")
                .into_iter()
                .chain(usual)
                .map(|name| folder.join(name))
                .find(|path| path.is_file())?
        }
    };
    let bytes = std::fs::read(&path).ok()?;
    let lines: Vec<_> =
        bytes.split_inclusive(|&byte| byte == b'\n').map(String::from_utf8_lossy).collect();
    let texts: Vec<_> = lines.iter().map(|line| line.trim_end()).collect();
    let (at, added) =
        if is_cmake { for_cmake(&texts, languages)? } else { for_make(&texts, languages, &words)? };
    let newline = if lines.first()?.ends_with("\r\n") { "\r\n" } else { "\n" };
    let offset = bytes.split_inclusive(|&byte| byte == b'\n').take(at).map(<[u8]>::len).sum();
    let added: String = added.iter().map(|line| format!("{line}{newline}")).collect();
    (offset == 0 || bytes[offset - 1] == b'\n').then_some(())?;
    Some((
        path.canonicalize().ok()?,
        [&bytes[..offset], added.as_bytes(), &bytes[offset..]].concat(),
    ))
}

/// The number of lines to keep before the new ones, and those.
fn for_cmake(lines: &[&str], languages: &[Language]) -> Option<(usize, Vec<String>)> {
    let start = lines
        .iter()
        .position(|line| line.to_lowercase().replace(' ', "").starts_with("project("))?;
    let end = start + lines[start..].iter().position(|line| line.contains(')'))?;
    let targets = [(Language::C, "OpenMP::OpenMP_C"), (Language::Cpp, "OpenMP::OpenMP_CXX")];
    let targets: Vec<_> = targets
        .iter()
        .filter(|(language, _)| languages.contains(language))
        .map(|(_, name)| *name)
        .collect();
    let added = vec![
        "find_package(OpenMP REQUIRED)".into(),
        format!("link_libraries({})", targets.join(" ")),
    ];
    (!lines.iter().any(|line| line.contains("enable_language"))).then_some((end + 1, added))
}

fn for_make(
    lines: &[&str],
    languages: &[Language],
    command: &[String],
) -> Option<(usize, Vec<String>)> {
    let joined = lines.join("\n").replace("\\\n", " ");
    let is_foreign = ["generated", "$(make)", "override "]
        .iter()
        .any(|word| joined.to_lowercase().contains(word));
    let is_free = |name: &&str| !command.iter().any(|word| word.starts_with(&format!("{name}=")));
    let (mut names, mut compiles, mut links) = (Vec::new(), false, false);
    for recipe in joined.lines().filter(|line| line.starts_with('\t')) {
        let words: Vec<_> =
            recipe.trim_start_matches(['\t', '@', ' ']).split_whitespace().collect();
        if words.first().is_some_and(|tool| COMPILERS.contains(tool)) {
            let is_used = |name: &&str| {
                recipe.contains(&format!("$({name})")) || recipe.contains(&format!("${{{name}}}"))
            };
            names.push(FLAGS.into_iter().filter(is_free).find(is_used)?);
            compiles |= words.contains(&"-c");
            links |= !words.contains(&"-c");
        }
    }
    // Make's own rules do the rest.
    let own = [(Language::C, "CFLAGS"), (Language::Cpp, "CXXFLAGS")];
    let own =
        own.into_iter().filter(|(language, _)| languages.contains(language)).map(|(_, name)| name);
    let has_objects = joined.contains(".o") || names.is_empty();
    names.extend(own.filter(|_| !compiles && has_objects).chain((!links).then_some("LDFLAGS")));
    names.sort_unstable();
    names.dedup();
    let is_assignment = |line: &str| {
        let name = line.split(['=', ':', '+', '?']).next().unwrap_or_default();
        line.contains('=') && !line.starts_with('\t') && names.contains(&name.trim())
    };
    let depth = |at: usize| {
        let count = |words: &[&str]| {
            lines[..at]
                .iter()
                .filter(|line| words.iter().any(|word| line.trim_start().starts_with(word)))
                .count()
        };
        count(&["ifeq", "ifneq", "ifdef", "ifndef", "define"])
            .saturating_sub(count(&["endif", "endef"]))
    };
    let last = lines.iter().rposition(|line| {
        is_assignment(line) || line.starts_with("include ") && !line.contains(".d")
    });
    let is_between = |at: &usize| depth(*at) == 0 && (*at == 0 || !lines[at - 1].ends_with('\\'));
    let at = (last.map_or(0, |last| last + 1)..=lines.len()).find(is_between)?;
    let added = names.iter().map(|name| format!("{name} += {OPENMP_FLAG}")).collect();
    (!is_foreign && names.iter().all(is_free)).then_some((at, added))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made(makefile: &str, command: &str) -> Option<(usize, String)> {
        let lines: Vec<_> = makefile.lines().collect();
        let (at, added) = for_make(&lines, &[Language::C], &shlex::split(command).unwrap())?;
        Some((at, added.join("; ")))
    }

    #[test]
    fn every_recipe_of_a_makefile_gets_the_flag() {
        let both = "CFLAGS += -fopenmp; LDFLAGS += -fopenmp".to_owned();
        assert_eq!(made("CFLAGS = -O2\np: p.o\n", "make -B"), Some((1, both.clone())));
        let linked = "CFLAGS = -O2 \\\n -g\np: p.o\n\t$(CC) $(LDFLAGS) p.o -o p\n";
        assert_eq!(made(linked, "make -B"), Some((2, both)));
        let chosen = "ifdef X\nCFLAGS = -O0\nendif\np: p.c\n\t$(CC) $(CFLAGS) p.c -o p\n";
        assert_eq!(made(chosen, "make -B"), Some((3, "CFLAGS += -fopenmp".into())));
    }

    #[test]
    fn a_makefile_that_would_not_pass_it_on_is_left_alone() {
        assert_eq!(made("p: p.c\n\tgcc -O2 p.c -o p\n", "make -B"), None);
        assert_eq!(made("CFLAGS = -O2\np: p.o\n", "make -B CFLAGS=-O3"), None);
        assert_eq!(made("all:\n\t$(MAKE) -C src\n", "make -B"), None);
    }

    #[test]
    fn cmake_links_every_later_target() {
        let lines = [
            "cmake_minimum_required(VERSION 3.9)",
            "project(p",
            "  CXX)",
            "add_executable(p p.cc)",
        ];
        let (at, added) = for_cmake(&lines, &[Language::Cpp]).unwrap();
        assert_eq!((at, added[1].as_str()), (3, "link_libraries(OpenMP::OpenMP_CXX)"));
    }
}
