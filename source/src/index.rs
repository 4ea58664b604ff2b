//! Every function of a program, found by what calls it.
//!
//! In C and C++ libclang has resolved each call. Rust's types are not known, so there a call may be
//! of any function with its name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::c::Program;
use crate::file::{on_parser_stack, read};
use crate::tree::{Kind, Node, NodeId};
use crate::{Position, SourceFile, Unit};

/// Words without which Rust code cannot keep state or print behind a shared reference.
#[rustfmt::skip]
const STATE_WORDS: &[&str] = &[
    "Mutex", "RwLock", "UnsafeCell", "thread_local", "mpsc", "println", "eprintln", "print", "eprint", "stdout",
    "stderr", "stdin", "File", "fetch_add", "compare_exchange", "lock", "libc",
];

/// What an index is made from.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    pub units: Vec<Unit>,
    pub rust_files: Vec<PathBuf>,
    /// The Rust packages that the program depends on, each with its files.
    pub packages: BTreeMap<String, Vec<PathBuf>>,
}

/// A Rust dependency, of which only the outside is known.
#[derive(Debug)]
pub struct Package {
    pub name: String,
    functions: HashSet<String>,
    /// Those that name something with state, or a function that does.
    stateful: HashSet<String>,
}

type Address = (usize, NodeId);

#[derive(Debug, Default)]
pub struct Index {
    files: Vec<SourceFile>,
    by_path: HashMap<PathBuf, usize>,
    /// Functions, Rust's items and macros, and C's globals: by symbol, or in Rust by name.
    definitions: HashMap<Box<str>, Vec<Address>>,
    /// Calls, and the names and fields that are assigned: by the same keys, and fields by name.
    uses: HashMap<Box<str>, Vec<Address>>,
    /// Functions and closures that are used as values.
    values: Vec<Address>,
    packages: Vec<Package>,
    /// Rust's names that follow `dyn`, and those that `thread_local!` declares.
    trait_objects: HashSet<String>,
    thread_locals: HashSet<String>,
    /// C++'s constructors, destructors and default values of members that change a global or print.
    restless_members: Vec<Address>,
    /// For each site that was too large, the detail in which to follow it, so that a failure is not repeated.
    pub(crate) details:
        std::sync::Mutex<HashMap<(PathBuf, std::ops::Range<usize>), crate::effects::Detail>>,
}

/// The last name of each path that follows `keyword`.
fn words_after<'t>(text: &'t str, keyword: &'t str) -> impl Iterator<Item = String> {
    let path =
        |rest: &'t str| rest.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':').next();
    let paths = text.split(keyword).skip(1).filter_map(path);
    paths.filter_map(|path| path.trim_end_matches(':').rsplit(':').next()).map(str::to_owned)
}

fn is_restless_member(node: Node) -> bool {
    let is_special = matches!(node.kind(), Kind::Item { .. })
        || node.resolved().is_constructor
        || node.name().starts_with('~');
    let acts = |part: Node| match part.kind() {
        Kind::Name => {
            !part.resolved().symbol.is_empty()
                && !part.resolved().is_function
                && (part.may_change() || part.place().whole.assignment().is_some())
        }
        Kind::Call => part.name().contains("print") || ["puts", "rand"].contains(&part.name()),
        _ => false,
    };
    is_special && node.descendants().any(acts)
}

impl Package {
    /// Each word belongs to the function, macro, struct or static that was declared last before it.
    fn read(name: &str, files: &[PathBuf]) -> Self {
        let (mut functions, mut stateful) = (HashSet::new(), HashSet::new());
        let mut users: HashMap<String, HashSet<String>> = HashMap::new();
        for bytes in files.iter().filter_map(|file| read(file).ok()) {
            let text = String::from_utf8_lossy(&bytes);
            let code = text
                .lines()
                .take_while(|line| !line.starts_with("#[cfg(test)]"))
                .filter(|line| !line.trim_start().starts_with("//") && !line.starts_with("use "));
            let words = code.flat_map(|line| {
                line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '\'')
            });
            let (mut last, mut owner, mut is_static, mut is_foreign) = ("", "", false, false);
            for word in words.filter(|word| !word.is_empty()) {
                let is_declared = ["fn", "macro_rules", "struct", "static"].contains(&last);
                if is_declared || last == "mut" && owner == "mut" {
                    (owner, is_static) =
                        (word, last != "fn" && last != "macro_rules" && last != "struct");
                    functions.insert(word.to_owned());
                }
                // `extern "C" fn` only defines a function, where a block declares those of a library.
                is_foreign |= (last, word) == ("C", "pub")
                    || last == "extern" && !["crate", "C", "fn"].contains(&word)
                    || last == "C" && word != "fn";
                let is_cell = ["Cell", "Atomic", "Lock"].iter().any(|part| word.contains(part));
                if is_foreign
                    || STATE_WORDS.contains(&word)
                    || is_static && (is_cell || last == "mut")
                {
                    stateful.insert(owner.to_owned());
                }
                match users.get_mut(word) {
                    Some(known) if known.contains(owner) => {}
                    _ => drop(users.entry(word.to_owned()).or_default().insert(owner.to_owned())),
                }
                last = word;
            }
        }
        let mut pending: Vec<_> = stateful.iter().cloned().collect();
        while let Some(used) = pending.pop() {
            let callers = users.remove(&used).unwrap_or_default();
            pending.extend(callers.into_iter().filter(|caller| stateful.insert(caller.clone())));
        }
        Self { name: name.to_owned(), functions, stateful }
    }

    /// Whether a function or a macro of this name may keep state, or print.
    pub fn may_keep_state(&self, function: &str) -> bool {
        self.stateful.contains(function)
    }
}

impl Index {
    /// A file that cannot be parsed is left out, so that calls into it are of unknown functions.
    pub fn new(inputs: &Inputs) -> Self {
        let lower = || {
            let mut program = Program::default();
            inputs.units.iter().for_each(|unit| drop(program.add(unit)));
            Ok(program.into_files().collect())
        };
        let mut files: Vec<_> = on_parser_stack(lower).unwrap_or_default();
        files
            .extend(inputs.rust_files.iter().filter_map(|file| SourceFile::parse(file, None).ok()));
        let packages = inputs.packages.iter().map(|(name, files)| Package::read(name, files));
        let mut index = Self { packages: packages.collect(), ..Self::default() };
        for (number, file) in files.iter().enumerate() {
            index.by_path.insert(file.path().to_owned(), number);
            file.nodes().for_each(|node| index.enter(node, (number, node.id)));
            let text = file.text(0..file.bytes.len());
            index.trait_objects.extend(words_after(&text, "dyn "));
            let blocks = file
                .nodes()
                .filter(|node| (node.kind(), node.name()) == (Kind::Macro, "thread_local"));
            blocks.for_each(|block| {
                index.thread_locals.extend(words_after(&block.text(), "static "))
            });
        }
        Self { files, ..index }
    }

    fn enter(&mut self, node: Node, address: Address) {
        let resolved = node.resolved();
        let own_key = if node.is_rust() { node.name() } else { &resolved.symbol };
        let is_global = node.parent().is_none();
        if is_global && !node.is_rust() && is_restless_member(node) {
            self.restless_members.push(address);
        }
        let (table, keys): (_, Vec<&str>) = match node.kind() {
            Kind::Function => {
                let bases = resolved.related.iter().map(|base| &**base);
                (&mut self.definitions, [own_key, node.name()].into_iter().chain(bases).collect())
            }
            Kind::Item { .. } => (&mut self.definitions, vec![own_key]),
            Kind::Field if is_global => (&mut self.definitions, vec![node.name()]),
            Kind::Binding(_) | Kind::Macro => (&mut self.definitions, vec![&resolved.symbol]),
            Kind::Call | Kind::MethodCall => (&mut self.uses, vec![own_key]),
            Kind::Field if node.assignment().is_some() => (&mut self.uses, vec![node.name()]),
            Kind::Name if !node.is_rust() && !resolved.is_function => {
                (&mut self.uses, vec![own_key])
            }
            Kind::Closure { .. } => return self.values.push(address),
            Kind::Name if node.binding().is_none() && node.parent().is_some() => {
                return self.values.push(address);
            }
            _ => return,
        };
        for key in keys.into_iter().filter(|key| !key.is_empty()) {
            let list = table.entry(key.into()).or_default();
            if list.last() != Some(&address) {
                list.push(address);
            }
        }
    }

    fn nodes<'a>(&'a self, list: Option<&'a Vec<Address>>) -> impl Iterator<Item = Node<'a>> {
        list.into_iter().flatten().map(|&(file, id)| self.files[file].node(id))
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    pub fn file(&self, path: &Path) -> Option<&SourceFile> {
        self.by_path.get(path).map(|&number| &self.files[number])
    }

    /// The loop that starts at this place: in a template, once for each of its uses.
    pub fn loops_at(&self, path: &Path, start: Position, end: Position) -> Vec<Node<'_>> {
        let is_it = |node: &Node| node.positions() == (start..end) && node.as_loop().is_some();
        let repeats =
            |node: &Node| matches!(node.kind(), Kind::Loop(_) | Kind::Call | Kind::MethodCall);
        let nodes = self.file(path).into_iter().flat_map(SourceFile::nodes);
        let mut found: Vec<_> = nodes.filter(repeats).filter(is_it).collect();
        // A macro gives all its loops one place.
        let all = found.clone();
        found.retain(|node| !node.ancestors().any(|outer| all.contains(&outer)));
        if found.iter().any(|node| !node.function().resolved().is_generic) {
            found.retain(|node| !node.function().resolved().is_generic);
        }
        found
    }

    /// What has this symbol or name, and the functions that override one that has.
    pub fn definitions(&self, key: &str) -> impl Iterator<Item = Node<'_>> {
        self.nodes(self.definitions.get(key))
    }

    pub fn functions(&self, key: &str) -> impl Iterator<Item = Node<'_>> {
        self.definitions(key).filter(|node| node.kind() == Kind::Function)
    }

    /// The calls of a function, the mentions of a global, or the assigned fields of a name.
    pub fn uses(&self, key: &str) -> impl Iterator<Item = Node<'_>> {
        self.nodes(self.uses.get(key))
    }

    /// The closures, and the names that may be of functions that are not called there.
    pub fn function_values(&self) -> impl Iterator<Item = Node<'_>> {
        self.nodes(Some(&self.values))
    }

    pub(crate) fn restless_members(&self) -> impl Iterator<Item = Node<'_>> {
        self.nodes(Some(&self.restless_members))
    }

    /// Whether a C++ type is, or holds, anything but numbers and the library's classes.
    pub(crate) fn names_users_class(&self, type_name: &str) -> bool {
        let mut words = type_name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
        words.any(|word| {
            word.starts_with(char::is_alphabetic)
                && !word.starts_with("std::")
                && !"const unsigned signed bool char short int long float double void"
                    .split(' ')
                    .any(|known| known == word)
        })
    }

    pub fn is_trait_object(&self, name: &str) -> bool {
        self.trait_objects.contains(name)
    }

    pub fn is_thread_local(&self, name: &str) -> bool {
        self.thread_locals.contains(name)
    }

    pub fn is_from_package(&self, type_name: &str) -> bool {
        self.packages_with(type_name).next().is_some()
    }

    /// What the source shows of a Rust expression's type: that, or else the value that it starts with.
    pub fn type_hint(&self, node: Node) -> String {
        match node.kind() {
            Kind::Name => {
                node.local().map_or_else(String::new, |binding| match binding.type_name() {
                    "" if binding.resolved().pattern.is_empty() => {
                        let declare = binding.parent().filter(|declare| declare.name() == "let");
                        let is_telling = |value: &Node| {
                            matches!(value.kind(), Kind::Literal | Kind::Aggregate | Kind::Macro)
                                || (value.kind() == Kind::Call
                                    && ["new", "default", "with_capacity", "zero"]
                                        .contains(&value.name()))
                        };
                        declare
                            .and_then(Node::initialiser)
                            .filter(is_telling)
                            .map(Node::text)
                            .unwrap_or_default()
                    }
                    written => written.to_owned(),
                })
            }
            Kind::Field => {
                let mut types = self
                    .definitions(node.name())
                    .filter(|field| field.kind() == Kind::Field)
                    .map(Node::type_name);
                let first = types.next().unwrap_or_default();
                if types.all(|other| other == first) { first.to_owned() } else { String::new() }
            }
            Kind::Deref => node.child(0).map(|inner| self.type_hint(inner)).unwrap_or_default(),
            _ => String::new(),
        }
    }

    /// The dependencies that have a function or a macro of this name.
    pub fn packages_with<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Package> {
        self.packages.iter().filter(move |package| package.functions.contains(name))
    }
}
