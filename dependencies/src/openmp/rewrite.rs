//! Rewrites one directive, so that the team runtime learns of it.
//!
//! ```text
//! #pragma omp parallel for schedule(static, 4)
//! #pragma omp parallel for num_threads(REGION(file, line, 0)) schedule(monotonic: dynamic, LOOP(file, line, 4))
//! ```
//!
//! Under a dynamic schedule the compiled code asks for each chunk, which shows where tasks begin.
//! The runtime still divides the loop as its own schedule would.

use advisor_runtime::team::protocol::{ENTRY, SIGNATURE, atomic, request};

use super::directive::Directive;

/// These do what the compiler makes of them, or nothing at run time.
const KEPT: &[&str] = &[
    "critical",
    "barrier",
    "section",
    "threadprivate",
    "declare",
    "begin",
    "end",
    "requires",
    "allocate",
    "assumes",
    "assume",
    "nothing",
    "error",
    "unroll",
    "tile",
];
const REGIONS: &[&str] = &[
    "parallel",
    "parallel for",
    "parallel for simd",
    "parallel sections",
    "parallel master",
    "parallel masked",
];
const WORK_SHARING: &[&str] = &["for", "for simd", "sections"];
const MEMORY_ORDERS: &[&str] = &["seq_cst", "acq_rel", "release", "acquire", "relaxed"];
/// Those that no statement belongs to.
const STANDALONE: &[&str] =
    &["taskwait", "taskyield", "cancel", "cancellation", "depobj", "scan", "interop", "ordered"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Construct {
    Region,
    Loop,
    /// It is not checked, but leaves the check of the threads around it as it is.
    Lanes,
    /// It is not checked, and the region around it cannot be either.
    Unchecked {
        is_loop: bool,
    },
}

impl Construct {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::Loop | Self::Lanes | Self::Unchecked { is_loop: true })
    }
}

/// A directive, with the place that its calls are to name.
pub struct Rewriter<'a> {
    /// As a C string.
    pub file: &'a str,
    pub line: u32,
    /// The locals to announce, if it starts a region.
    pub variables: &'a [String],
    pub is_cpp: bool,
    /// How many variables the unit needs for [`Self::combine_under_lock`].
    pub spares: &'a mut usize,
}

/// What a unit must declare before its first directive.
pub fn declarations(spares: usize, is_cpp: bool) -> String {
    let (linkage, promise) =
        if is_cpp { ("\"C\" ", " __attribute__((__nothrow__))") } else { ("", "") };
    let entry = format!(
        "extern {linkage}int __advisor_team(unsigned long, const char *, long, long) __asm__(\"{ENTRY}\"){promise};"
    );
    (0..spares).fold(entry, |text, index| text + &format!(" static int __advisor_spare_{index};"))
}

/// Whether the runtime must do more for it than to hand out iterations.
fn has_unchecked_clause(directive: &Directive) -> bool {
    let has_modifier = |clause, modifier| {
        directive.arguments(clause).any(|list| {
            list.split_once([',', ':']).is_some_and(|(first, _)| first.trim() == modifier)
        })
    };
    directive.arguments("ordered").next().is_some()
        || has_modifier("reduction", "inscan")
        || has_modifier("reduction", "task")
        || has_modifier("lastprivate", "conditional")
        || directive.has("allocate")
}

/// Of the argument of `schedule`, which may start with modifiers and a colon.
fn kind_and_chunk(schedule: &str) -> (&str, &str) {
    let has_modifiers =
        ["monotonic", "nonmonotonic", "simd"].iter().any(|word| schedule.starts_with(word));
    let rest =
        schedule.split_once(':').filter(|_| has_modifiers).map_or(schedule, |(_, rest)| rest);
    let (kind, chunk) = rest.split_once(',').unwrap_or((rest, "0"));
    (kind.trim(), chunk)
}

impl Rewriter<'_> {
    fn call(&self, request: u64, argument: &str) -> String {
        format!(
            "__advisor_team({:#x}UL, {}, {}, (long)({argument}))",
            SIGNATURE | request,
            self.file,
            self.line
        )
    }

    fn announce(&self, name: &str) -> String {
        let address = if self.is_cpp { "__builtin_addressof" } else { "&" };
        format!(
            "__advisor_team({:#x}UL, \"{name}\", sizeof({name}), (long){address}({name})), ",
            SIGNATURE | request::VARIABLE
        )
    }

    /// Goes before a statement, and runs it once between two calls.
    fn around(&self, begin: u64, end: u64, argument: u64) -> String {
        let [begin, test] = [begin, request::IS_FIRST_PASS].map(|request| self.call(request, "0"));
        format!("for ({begin}; {test}; {})", self.call(end, &argument.to_string()))
    }

    /// The lines that take the directive's place, and what it is a site of.
    pub fn rewrite(&mut self, mut directive: Directive) -> (Vec<String>, Vec<Construct>) {
        let name = directive.name();
        let is_plain =
            |names: &[&str]| names.contains(&name.as_str()) && !has_unchecked_clause(&directive);
        let lines = match name.as_str() {
            _ if is_plain(REGIONS) || is_plain(WORK_SHARING) => {
                let constructs = self.share(&mut directive);
                return (vec![directive.to_string()], constructs);
            }
            _ if KEPT.contains(&directive.words[0].as_str()) => vec![directive.to_string()],
            "ordered" | "ordered simd"
                if !directive.has("depend") && !directive.has("doacross") =>
            {
                vec![directive.to_string()]
            }
            "masked" if directive.has("filter") => vec![directive.to_string()],
            "master" | "masked" => {
                vec![format!("if (!{}) {{}} else", self.call(request::IS_MASTER, "0"))]
            }
            "single" => vec![
                directive.to_string(),
                self.around(request::SINGLE_BEGIN, request::SINGLE_END, 0),
            ],
            "flush" => vec![format!("{};", self.call(request::FLUSH, "0"))],
            "atomic" => {
                let forms = [("read", atomic::READ), ("capture", atomic::CAPTURE)];
                let form = forms
                    .into_iter()
                    .find(|(clause, _)| directive.has(clause))
                    .map_or(atomic::UPDATE, |(_, form)| form);
                // Then the optimiser moves no other access behind the atomic one.
                directive.clauses.retain(|clause| !MEMORY_ORDERS.contains(&clause.name.as_str()));
                vec![
                    self.around(request::ATOMIC_BEGIN, request::ATOMIC_END, form),
                    format!("{directive} seq_cst"),
                ]
            }
            _ => return self.unchecked(&directive),
        };
        (lines, Vec::new())
    }

    fn share(&mut self, directive: &mut Directive) -> Vec<Construct> {
        let mut constructs = Vec::new();
        self.combine_under_lock(directive);
        if directive.has_word("parallel") {
            if directive.arguments("default").any(|sharing| sharing == "none") {
                directive.take("default");
            }
            let threads = directive.take("num_threads").unwrap_or_else(|| "0".into());
            let announced: String = self.variables.iter().map(|name| self.announce(name)).collect();
            directive.add(
                "num_threads",
                format!("({announced}{})", self.call(request::REGION, &threads)),
            );
            constructs.push(Construct::Region);
        }
        if directive.has_word("for") {
            // With no clause, both compilers' schedule is static.
            let schedule = directive.take("schedule").unwrap_or_else(|| "static".into());
            let (kind, chunk) = kind_and_chunk(&schedule);
            let flags = [
                (kind == "static", request::IS_STATIC),
                (directive.has("nowait"), request::IS_NOWAIT),
                (directive.has("ordered"), request::IS_ORDERED),
            ];
            let request = flags
                .into_iter()
                .filter(|(is_set, _)| *is_set)
                .fold(request::LOOP, |all, (_, flag)| all | flag);
            // A guided chunk size is only the least, so the borders between chunks can be anywhere.
            let chunk = if kind == "guided" { "0" } else { chunk };
            directive.take("order");
            directive.add("schedule", format!("monotonic: dynamic, {}", self.call(request, chunk)));
            constructs.push(Construct::Loop);
        }
        constructs
    }

    /// gcc combines a single reduction with atomic instructions, and several under a lock, which shows.
    fn combine_under_lock(&mut self, directive: &mut Directive) {
        if directive.has("reduction") {
            directive.add("reduction", format!("|: __advisor_spare_{}", self.spares));
            *self.spares += 1;
        }
    }

    /// Such code still has to run, once and in its serial order.
    fn unchecked(&self, directive: &Directive) -> (Vec<String>, Vec<Construct>) {
        let (call, first) = (self.call(request::UNCHECKED, "0"), directive.words[0].as_str());
        let is_transfer = first == "target"
            && ["update", "enter", "exit"].iter().any(|word| directive.has_word(word));
        if STANDALONE.contains(&first) || is_transfer {
            return (vec![format!("{call};")], vec![Construct::Unchecked { is_loop: false }]);
        }
        let mut lines = vec![format!("if ({call}, 0) {{}} else")];
        match first {
            // Outside a team of the real runtime, a task runs at once with its own copies.
            "task" if !directive.has("in_reduction") && !directive.has("detach") => {
                lines.push(directive.to_string())
            }
            "simd" if !has_unchecked_clause(directive) => {
                return ([lines, vec![directive.to_string()]].concat(), vec![Construct::Lanes]);
            }
            "for" | "loop" | "scope" => lines.push("#pragma omp single".into()),
            "master" | "masked" => {
                lines.push(format!("if (!{}) {{}} else", self.call(request::IS_MASTER, "0")))
            }
            "sections" => lines.push("#pragma omp sections".into()),
            "parallel" if directive.has_word("sections") => {
                lines.push("#pragma omp parallel sections num_threads(1)".into())
            }
            _ => {}
        }
        let is_loop = ["for", "loop", "simd", "taskloop", "distribute"]
            .iter()
            .any(|word| directive.has_word(word));
        (lines, vec![Construct::Unchecked { is_loop }])
    }
}
