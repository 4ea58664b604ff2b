//! Compiling and linking with gcc, clang and their like.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use advisor_results::Language;
use advisor_runtime::build::tool::Tool;
use anyhow::{Context, Result};

use super::driver_args::{self, Arg};
use super::{CompiledUnit, Logged, Product, Recipe, Replay, Step, dep_info};
use crate::Variant;
use crate::cache::write_once;
use crate::words::{Word, digest, joined, resolve};

const MAKES_NO_CODE: &[&str] = &["-E", "-M", "-MM", "-fsyntax-only", "-###", "-cc1*"];
const FULL_DEBUG_INFO: &[&str] = &["-g", "-g2", "-g3", "-ggdb", "-ggdb3", "-gdwarf*"];
const HIDES_DEBUG_INFO: &[&str] =
    &["-s", "-g0", "-g1", "-gline-tables-only", "-gsplit-dwarf", "-fdebug-prefix-map=*"];
const LINKER_STRIPS: &[&str] =
    &["-s", "-S", "-x", "--strip-all", "--strip-debug", "--fatal-warnings"];
const WARNINGS_FAIL: &[&str] = &["-Werror*", "-pedantic-errors"];
const SYSTEM_DIRS: &[&str] = &["/usr/include", "/usr/lib", "/usr/local/include", "/usr/local/lib"];
const LTO: &[&str] = &["-flto*", "-fwhole-program-vtables"];
const STATIC: &[&str] = &["-static", "--static", "-static-pie"];

struct Driver {
    tool: Logged,
    /// `ld` itself takes none of a compiler's options.
    is_bare_linker: bool,
    links: bool,
    args: Vec<Arg>,
    output: PathBuf,
}

/// One step for a link, and one for each source of a `-c`.
pub(super) fn steps(tool: &Logged, kind: Tool, words: &[OsString]) -> Vec<Step> {
    let driver_args::Parsed { args, output } = driver_args::parse(words);
    let has = |patterns| args.iter().any(|arg| arg.is_option(patterns));
    let is_file = |arg: &Arg| matches!(arg, Arg::Source { .. } | Arg::Input(_));
    let is_bare_linker = kind == Tool::Linker;
    let step = |args, links, default_output: PathBuf| {
        let output = resolve(&tool.dir, output.as_ref().map_or(default_output, PathBuf::from));
        Driver { tool: tool.clone(), is_bare_linker, links, args, output }.into_step()
    };
    if !args.iter().any(is_file) || (!is_bare_linker && has(MAKES_NO_CODE)) {
        return Vec::new();
    }
    if is_bare_linker || !has(&["-c", "-S"]) {
        return vec![step(args.clone(), true, "a.out".into())];
    }
    let compile = |file: &Arg| {
        let (Arg::Source { path, .. } | Arg::Input(path)) = file else { return None };
        let name = Path::new(Path::new(path).file_name()?);
        let args = args.iter().filter(|arg| !is_file(arg) || *arg == file).cloned().collect();
        Some(step(args, false, name.with_extension(if has(&["-S"]) { "s" } else { "o" })))
    };
    args.iter().filter_map(compile).collect()
}

impl Driver {
    fn into_step(self) -> Step {
        let product = if !self.links || self.has(&["-r"]) {
            Product::Intermediate
        } else if self.has(&["-shared", "--shared"]) {
            Product::SharedLibrary { soname: self.soname() }
        } else {
            Product::Executable
        };
        Step {
            inputs: self.args.iter().filter_map(|arg| self.file_of(arg)).collect(),
            outputs: vec![self.output.clone()],
            product,
            units: Vec::new(),
            recipe: Some(Box::new(self)),
        }
    }

    fn has(&self, patterns: &[&str]) -> bool {
        self.args.iter().any(|arg| arg.is_option(patterns))
    }

    fn soname(&self) -> Option<OsString> {
        let words = self.args.iter().flat_map(Arg::words).filter(|word| word != "-Xlinker");
        let mut words = words.skip_while(|word| !word.is_any(&["-soname*", "--soname*", "-h"]));
        let option = words.next()?;
        option.split_at_first(b'=').map(|(_, name)| name.to_owned()).or_else(|| words.next())
    }

    /// The object or library that `arg` names.
    fn file_of(&self, arg: &Arg) -> Option<PathBuf> {
        let name = match arg {
            Arg::Input(path) => return Some(resolve(&self.tool.dir, path)),
            Arg::Linker(word) if !word.is_any(&["-*"]) => {
                let is_code = Path::new(word).extension()?.is_any(&["a", "o"]);
                return is_code.then(|| resolve(&self.tool.dir, word));
            }
            Arg::Library(name) => name,
            _ => return None,
        };
        let linker_mode = self.args.iter().take_while(|earlier| !std::ptr::eq(*earlier, arg));
        let linker_mode = linker_mode.filter_map(|earlier| match earlier {
            Arg::Linker(word) if word.is_any(&["-Bstatic", "-Bdynamic"]) => {
                Some(word == "-Bstatic")
            }
            _ => None,
        });
        let is_static = linker_mode.last().unwrap_or(self.has(STATIC));
        let endings: &[&str] = if is_static { &[".a"] } else { &[".so", ".a"] };
        let file_names = match name.after(":") {
            Some(exact) => vec![exact.to_owned()],
            None => endings.iter().map(|ending| joined(joined("lib", name), ending)).collect(),
        };
        let dirs = self.args.iter().filter_map(|arg| match arg {
            Arg::LibraryDir(dir) => Some(self.tool.dir.join(dir)),
            _ => None,
        });
        dirs.flat_map(|dir| file_names.iter().map(move |name| resolve(&dir, name)))
            .find(|path| path.exists())
    }

    fn sources(&self) -> impl Iterator<Item = (&Arg, PathBuf, Language)> {
        let is_cpp_driver = Path::new(&self.tool.program)
            .file_name()
            .is_some_and(|name| name.to_string_lossy().contains("++"));
        self.args.iter().filter_map(move |arg| {
            let Arg::Source { path, forced } = arg else { return None };
            let language = driver_args::language(path, forced.as_deref(), is_cpp_driver)?;
            let file = resolve(&self.tool.dir, path);
            file.is_file().then_some((arg, file, language))
        })
    }

    /// A library that the build names by its own folder, as Eigen is, may hold the user's hot loops.
    fn is_system_header(&self, file: &Path) -> bool {
        let is_in_named_dir = |arg: &Arg| match arg {
            Arg::Option(words) if arg.is_option(&["-I*", "-isystem"]) => {
                let dir = words.get(1).map(OsString::as_os_str).or(words[0].after("-I"));
                dir.is_some_and(|dir| !dir.is_any(SYSTEM_DIRS) && file.starts_with(dir))
            }
            _ => false,
        };
        SYSTEM_DIRS.iter().any(|dir| file.starts_with(dir))
            && !self.args.iter().any(is_in_named_dir)
    }

    /// The arguments without clang's precompiled header, which would hide edits to what it holds.
    fn without_precompiled_header(&self) -> impl Iterator<Item = &Arg> {
        let mut is_value = false;
        self.args.iter().filter(move |arg| {
            let is_option = arg.words() == ["-Xclang", "-include-pch"];
            !(std::mem::replace(&mut is_value, is_option) || is_option)
        })
    }

    fn unit_args(&self) -> Vec<OsString> {
        let options = self.without_precompiled_header().filter(|arg| matches!(arg, Arg::Option(_)));
        options.filter(|arg| !arg.is_option(&["-c", "-S"])).flat_map(Arg::words).collect()
    }

    /// What stands for the source `arg`, if the variant has it preprocessed.
    fn preprocessed(&self, arg: &Arg, replay: &Replay) -> Result<Option<Arg>> {
        let Some((_, file, language)) = self.sources().find(|(source, ..)| *source == arg) else {
            return Ok(None);
        };
        let mut units = replay.variant.preprocessed.iter();
        let Some(unit) = units.find(|unit| unit.main_file == file && unit.args == self.unit_args())
        else {
            return Ok(None);
        };
        let name = file.file_name().context("a source has a name")?;
        // Only under these endings does clang's debug info name the original file.
        let ending = if language == Language::Cpp { "ii" } else { "i" };
        let path = replay.shared_dir.join(digest(&unit.text)).join(name).with_extension(ending);
        write_once(&path, &unit.text)?;
        Ok(Some(Arg::Source { path: path.into(), forced: None }))
    }

    fn is_dropped(arg: &Arg, variant: &Variant) -> bool {
        arg.is_option(HIDES_DEBUG_INFO)
            || matches!(arg, Arg::Linker(word) if word.is_any(LINKER_STRIPS))
            || (variant.drop_lto && arg.is_option(LTO))
            || (variant.drop_static && arg.is_option(STATIC))
    }

    fn extra_flags<'a>(&self, variant: &'a Variant) -> &'a [String] {
        let is_clang = || {
            let version = self.tool.command().arg("-dM").args(["-E", "-xc", "-"]).output();
            version
                .is_ok_and(|version| String::from_utf8_lossy(&version.stdout).contains("__clang__"))
        };
        if variant.gcc_flags != variant.clang_flags && is_clang() {
            &variant.clang_flags
        } else {
            &variant.gcc_flags
        }
    }

    /// `arg` for the variant, whose output lies in another folder.
    fn replayed(&self, arg: &Arg, replay: &Replay) -> Arg {
        if let Some(file) = self.file_of(arg) {
            match replay.rebuilt.get(&file) {
                Some(rebuilt) => return Arg::Input(rebuilt.into()),
                // Without `-static`, the linker would prefer a shared library of the same name.
                None if self.has(STATIC) && !file.starts_with("/usr") => {
                    return Arg::Input(file.into());
                }
                None => {}
            }
        }
        match (arg, self.output.parent().and_then(Path::to_str)) {
            (Arg::Linker(word), Some(origin)) if word.to_string_lossy().contains("ORIGIN") => {
                let word =
                    word.to_string_lossy().replace("${ORIGIN}", origin).replace("$ORIGIN", origin);
                Arg::Linker(word.into())
            }
            _ => arg.clone(),
        }
    }
}

impl Recipe for Driver {
    fn units(&self) -> Vec<CompiledUnit> {
        let args = self.unit_args();
        let unit = |(source, main_file, language): (&Arg, PathBuf, Language)| {
            // -MM would also leave out what comes through -isystem or CMake's precompiled header.
            let rules =
                self.tool.command().args(&args).args(["-w", "-M"]).args(source.words()).output();
            let rules = rules.map(|output| output.stdout).unwrap_or_default();
            let mut files = dep_info::files(&rules, &self.tool.dir, &main_file);
            files.retain(|file| *file == main_file || !self.is_system_header(file));
            CompiledUnit {
                language,
                files,
                main_file,
                dir: self.tool.dir.clone(),
                compiler: self.tool.program.clone().into(),
                args: args.clone(),
            }
        };
        self.sources().map(unit).collect()
    }

    fn is_changed_by(&self, variant: &Variant) -> bool {
        let compiles = self.sources().next().is_some();
        let has_flags = !(variant.gcc_flags.is_empty() && variant.clang_flags.is_empty());
        let has_options = has_flags || self.args.iter().any(|arg| Self::is_dropped(arg, variant));
        (compiles && !self.has(FULL_DEBUG_INFO)) || ((compiles || self.links) && has_options)
    }

    fn command(&self, replay: &Replay) -> Result<Command> {
        let mut command = self.tool.command();
        if replay.reads_edits {
            // Coming first, it also keeps gcc from using a precompiled header.
            let prelude = replay.variant.c_prelude.as_deref().unwrap_or_default();
            let prelude =
                format!("#ifndef __ASSEMBLER__\n#pragma GCC system_header\n{prelude}\n#endif\n");
            let path = replay.shared_dir.join(digest(&prelude)).join("advisor-prelude.h");
            write_once(&path, prelude.as_bytes())?;
            command.arg("-include").arg(path);
        }
        for arg in self.without_precompiled_header() {
            if let Some(source) = self.preprocessed(arg, replay)? {
                command.args(source.words());
            } else if !Self::is_dropped(arg, replay.variant) && !arg.is_option(WARNINGS_FAIL) {
                command.args(self.replayed(arg, replay).words());
            }
        }
        if !self.is_bare_linker {
            command.arg("-g").args((!replay.variant.keeps_warnings).then_some("-w"));
            command.args(self.extra_flags(replay.variant));
        }
        command
            .arg("-o")
            .arg(replay.out_dir.join(self.output.file_name().context("an output has a name")?));
        Ok(command)
    }
}
