//! The functions and loops at one address.

use std::rc::Rc;

use advisor_debuginfo::{FileAddress, Frame, Location};
use advisor_results::survey::{Scope, ScopeId, ScopeKind};
use advisor_source::{LoopKind, Position};

use super::code::{Code, Function, is_library, line_of};
use super::scopes::Scopes;
use super::{names, regions};
use crate::Sources;
use crate::sources::Source;

pub(super) struct Place {
    /// The function as linked, then those inlined into it.
    pub calls: Vec<Call>,
    pub has_line: bool,
    pub is_unoptimised: bool,
}

pub(super) struct Call {
    pub function: ScopeId,
    pub line: u32,
    /// Outermost first.
    pub loops: Vec<ScopeId>,
    /// The loops that the function itself is written in, as a closure is. Outermost first.
    pub around: Vec<ScopeId>,
    /// How many of the innermost loops have the call in their header, where it may run just once.
    pub headers: usize,
    pub may_iterate: bool,
    /// Its loops could not be read from source.
    needs_machine_loops: bool,
}

impl Call {
    pub fn bare(function: ScopeId) -> Self {
        Self {
            function,
            line: 0,
            loops: Vec::new(),
            around: Vec::new(),
            headers: 0,
            may_iterate: true,
            needs_machine_loops: false,
        }
    }
}

pub(super) struct Placer<'a> {
    pub code: &'a Code,
    pub function: &'a Function,
    pub address: FileAddress,
    pub sources: &'a mut Sources,
    pub scopes: &'a mut Scopes,
}

impl Placer<'_> {
    pub fn place(mut self, is_innermost: bool) -> Place {
        let pragma =
            (!is_innermost).then(|| regions::at_pragma(self.code, self.function, self.address));
        let mut frames = pragma.flatten().unwrap_or_else(|| self.code.frames(self.address));
        let innermost_own = frames.iter().rfind(|frame| line_of(frame) == 0 || !is_library(frame));
        let has_line = !frames.is_empty() && innermost_own.is_none_or(|frame| line_of(frame) != 0);
        if is_innermost && frames.last().is_some_and(|frame| line_of(frame) == 0) {
            // Code merged from several places loses its line, and often its inline frames too.
            let is_whole = |other: &[Frame]| {
                !other.is_empty() && other.iter().all(|frame| line_of(frame) != 0)
            };
            frames = self.code.nearest(self.function, self.address, is_whole).unwrap_or(frames);
        }
        let mut calls: Vec<_> = (0..frames.len()).map(|level| self.call(&frames, level)).collect();
        if calls.is_empty() {
            calls.push(self.call_without_debug_info());
        }
        self.add_machine_loops(&frames, &mut calls);
        Place { calls, has_line, is_unoptimised: self.function.is_unoptimised }
    }

    fn call_without_debug_info(&mut self) -> Call {
        let section = || self.code.binary.image().section_at(self.address);
        let is_stub =
            self.function.symbol.is_none() && section().is_some_and(|name| name.contains("plt"));
        let name = if is_stub { "[call stub]".to_owned() } else { self.symbol_name() };
        let is_library = is_stub || self.code.is_runtime || names::is_library_symbol(&name);
        let kind = if is_library { ScopeKind::LibraryFunction } else { ScopeKind::Function };
        let function = self.scopes.intern(Scope::new(kind, &name, &self.code.path), None);
        let may_iterate = is_library || names::may_iterate(&name);
        Call { needs_machine_loops: !is_library, may_iterate, ..Call::bare(function) }
    }

    fn symbol_name(&self) -> String {
        self.function
            .symbol
            .as_deref()
            .map(names::readable)
            .unwrap_or_else(|| self.offset_name(self.function.addresses.start))
    }

    fn offset_name(&self, address: FileAddress) -> String {
        format!("{}+{:#x}", self.code.path.rsplit('/').next().unwrap_or_default(), address.0)
    }

    fn call(&mut self, frames: &[Frame], level: usize) -> Call {
        let frame = &frames[level];
        let name = frame.function.as_deref().map_or_else(|| self.symbol_name(), names::readable);
        let is_astray = line_of(frame) == 0 || !is_library(frame) && !self.is_in_place(frame);
        let stand_in = if is_astray { self.stand_in(frames, level) } else { None };
        let home = stand_in.as_ref().unwrap_or(frame);
        let kind = if is_library(home) { ScopeKind::LibraryFunction } else { ScopeKind::Function };
        let mut scope = Scope::new(kind, &name, &self.code.path);
        scope.line = frame.function_line;
        scope.file = home.location.as_ref().map(|location| location.file.display().to_string());
        let Some(location) = home.location.as_ref().filter(|_| kind == ScopeKind::Function) else {
            return Call { line: line_of(home), ..Call::bare(self.scopes.intern(scope, None)) };
        };
        let source = self.source(location);
        scope.file = Some(source.path.display().to_string());
        // gcc records no more of a lambda's name than this, nor clang of a parallel region's.
        match source.outline.as_ref().and_then(|outline| outline.function_at(position(location))) {
            Some(outer) if name == "operator()" && !outer.ends_with("operator()") => {
                scope.function = format!("{outer}::{{lambda}}");
            }
            Some(outer) if name.starts_with(".omp_") => {
                scope.function = format!("{outer}{}", name.trim_end_matches('.'));
            }
            _ => {}
        }
        let mut call = Call {
            line: location.line,
            may_iterate: frame.function.as_deref().is_none_or(names::may_iterate),
            // The parser may not have seen the function, if it was given other flags than the compiler.
            needs_machine_loops: source.outline.as_ref().is_none_or(|outline| {
                !outline.is_rust() && outline.function_at(position(location)).is_none()
            }),
            ..Call::bare(self.scopes.intern(scope, Some(&source)))
        };
        if call.needs_machine_loops {
            source.note_unparsed_code();
        } else {
            // A macro's own loops run inside those around its use.
            for frame in stand_in.iter().chain([frame]) {
                self.add_source_loops(frame, &name, &mut call);
            }
            if is_astray {
                call.headers = 0;
            }
        }
        call
    }

    fn source(&mut self, location: &Location) -> Rc<Source> {
        self.sources.get(&location.file, &self.code.witness(self.function))
    }

    fn is_in_place(&mut self, frame: &Frame) -> bool {
        frame.location.as_ref().is_some_and(|location| {
            let outline = self.source(location).outline.clone();
            location.line != 0
                && outline.is_none_or(|outline| outline.is_in_place(position(location)))
        })
    }

    /// The same inlined call at a nearby instruction whose place tells which loops it is in.
    fn stand_in(&mut self, frames: &[Frame], level: usize) -> Option<Frame> {
        let found = self.code.nearest(self.function, self.address, |other| {
            other.get(level).is_some_and(|candidate| {
                other[..level] == frames[..level]
                    && candidate.function == frames[level].function
                    && line_of(candidate) != 0
                    && (is_library(candidate) || self.is_in_place(candidate))
            })
        });
        Some(found?[level].clone())
    }

    fn add_source_loops(&mut self, frame: &Frame, function: &str, call: &mut Call) {
        let Some(location) = frame.location.as_ref().filter(|_| line_of(frame) != 0) else {
            return;
        };
        let source = self.source(location);
        let (Some(outline), Some(text)) = (&source.outline, &source.text) else { return };
        for found in outline.loops_at(position(location)) {
            let surrounds_function =
                found.start.line < frame.function_line && frame.function_line <= found.end.line;

            let kind = if found.kind == LoopKind::Chain {
                ScopeKind::Chain
            } else {
                ScopeKind::SourceLoop
            };
            let holder = if found.function.is_empty() { function } else { &found.function };
            let scope = Scope {
                file: Some(source.path.display().to_string()),
                line: found.start.line,
                column: found.start.column,
                end_line: found.end.line,
                ..Scope::new(kind, holder, &self.code.path)
            };
            let id = self.scopes.intern(scope, Some(&source));
            if surrounds_function {
                call.around.push(id);
                continue;
            }
            call.loops.push(id);
            let is_header = outline.may_precede(found, position(location), text);
            call.headers = if is_header { call.headers + 1 } else { 0 };
        }
    }

    /// Whether a loop is written at `frame` that the parser did not see, as under an `#ifdef`.
    fn parser_missed_loop(&mut self, frame: &Frame) -> bool {
        let Some(location) = &frame.location else { return false };
        let source = self.source(location);
        let text = source.text.as_ref().and_then(|text| text.line(location.line));
        let is_missed = source
            .outline
            .as_ref()
            .zip(text)
            .is_some_and(|(outline, text)| outline.lacks_loop(location.line, text));
        if is_missed {
            source.note_unparsed_code();
        }
        is_missed
    }

    /// Puts each machine loop around the address under the inlined call whose code it is.
    fn add_machine_loops(&mut self, frames: &[Frame], calls: &mut [Call]) {
        let Some(machine) = &self.function.machine else { return };
        let outermost_first: Vec<_> = machine.loops_at(self.address).collect();
        let mut least_level = 0;
        for &index in outermost_first.iter().rev() {
            let loop_frames = self.code.loop_frames(self.function, index);
            let shared =
                frames.iter().zip(&*loop_frames).take_while(|(a, b)| a.function == b.function);
            let level = shared.count().saturating_sub(1).max(least_level);
            let is_library_loop = loop_frames.is_empty() && frames.first().is_some_and(is_library);
            let is_wanted = calls[level].needs_machine_loops
                || loop_frames.last().is_some_and(|frame| self.parser_missed_loop(frame));
            if is_library_loop || !is_wanted {
                continue;
            }
            least_level = level;
            let mut scope = Scope::new(ScopeKind::MachineLoop, "", &self.code.path);
            let mut source = None;
            if let Some(Frame { function, location: Some(location), .. }) = loop_frames.last() {
                scope.function =
                    function.as_deref().map_or_else(|| self.symbol_name(), names::readable);
                scope.file = Some(source.insert(self.source(location)).path.display().to_string());
                (scope.line, scope.end_line) = (location.line, location.line);
            } else {
                let first = machine.body(index).next().map_or(self.address, |first| first.address);
                scope.function = format!("{} at {:#x}", self.symbol_name(), first.0);
            }
            // The vectorised, unrolled and remainder copies of a loop all have its line.
            let id = self.scopes.intern(scope, source.as_ref());
            if !calls[level].loops.contains(&id) {
                calls[level].loops.push(id);
            }
        }
    }
}

fn position(location: &Location) -> Position {
    Position { line: location.line, column: location.column }
}
