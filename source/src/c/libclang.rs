//! The little of libclang that is needed, behind safe types.
//!
//! Every call here is sound for the same reason: the library is loaded on this thread before a
//! `TranslationUnit` exists, and a `Cursor` borrows the unit that owns all it points to.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};
use clang_sys::*;

use crate::tree::Shape;

macro_rules! libclang {
    ($call:expr) => {
        // SAFETY: see the module's header.
        unsafe { $call }
    };
}

pub(super) struct TranslationUnit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

#[derive(Clone, Copy)]
pub(super) struct File(CXFile);

#[derive(Clone, Copy)]
pub(super) struct Cursor<'unit>(CXCursor, PhantomData<&'unit TranslationUnit>);

fn owned(string: CXString) -> String {
    let characters = libclang!(clang_getCString(string).as_ref());
    let text =
        characters.map(|first| libclang!(CStr::from_ptr(first)).to_string_lossy().into_owned());
    libclang!(clang_disposeString(string));
    text.unwrap_or_default()
}

/// Where a location is written: in a macro's argument if it comes from one, else at the macro's use.
fn written_at(location: CXSourceLocation) -> (File, usize) {
    let (mut file, mut offset) = (null_mut(), 0);
    libclang!(clang_getFileLocation(location, &mut file, null_mut(), null_mut(), &mut offset));
    (File(file), offset as usize)
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        libclang!(clang_File_isEqual(self.0, other.0)) != 0
    }
}

/// clang-sys gives its errors only as text.
fn load_error(cause: String) -> anyhow::Error {
    if cause.contains("could not be opened") {
        return anyhow!("{cause}; it needs about 1 GB of address space, so check `ulimit -v`");
    }
    anyhow!(
        "reading C and C++ needs libclang; install it (on Debian: apt-get install libclang-dev)"
    )
}

impl TranslationUnit {
    pub fn parse(path: &Path, args: &[String]) -> Result<Self> {
        static LIBRARY: OnceLock<Result<Arc<SharedLibrary>, String>> = OnceLock::new();
        let library =
            LIBRARY.get_or_init(|| load_manually().map(Arc::new)).clone().map_err(load_error)?;
        set_library(Some(library));

        let name = CString::new(path.as_os_str().as_bytes())?;
        let args =
            args.iter().map(|arg| CString::new(arg.as_str())).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = args.iter().map(|arg| arg.as_ptr()).collect();
        let index = libclang!(clang_createIndex(0, 0));
        let unit = libclang!(clang_parseTranslationUnit(
            index,
            name.as_ptr(),
            pointers.as_ptr(),
            pointers.len() as i32,
            null_mut(),
            0,
            CXTranslationUnit_KeepGoing,
        ));
        let parsed = Self { index, unit };
        if unit.is_null() {
            bail!("libclang cannot parse {} with the flags of its build", path.display());
        }
        Ok(parsed)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor(libclang!(clang_getTranslationUnitCursor(self.unit)), PhantomData)
    }

    pub fn file(&self, path: &Path) -> Option<File> {
        let name = CString::new(path.as_os_str().as_bytes()).ok()?;
        let file = libclang!(clang_getFile(self.unit, name.as_ptr()));
        (!file.is_null()).then_some(File(file))
    }

    /// The offset and the text of each error in `file`.
    pub fn errors(&self, file: File) -> Vec<(usize, String)> {
        let describe = |index| {
            let diagnostic = libclang!(clang_getDiagnostic(self.unit, index));
            let is_error = libclang!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error;
            let (place, offset) = written_at(libclang!(clang_getDiagnosticLocation(diagnostic)));
            let options = CXDiagnostic_DisplaySourceLocation;
            let message = (is_error && place == file)
                .then(|| owned(libclang!(clang_formatDiagnostic(diagnostic, options))));
            libclang!(clang_disposeDiagnostic(diagnostic));
            Some((offset, message?))
        };
        (0..libclang!(clang_getNumDiagnostics(self.unit))).filter_map(describe).collect()
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        libclang!(clang_disposeTranslationUnit(self.unit));
        libclang!(clang_disposeIndex(self.index));
    }
}

impl<'unit> Cursor<'unit> {
    fn related(self, other: CXCursor) -> Option<Self> {
        (libclang!(clang_Cursor_isNull(other)) == 0).then_some(Self(other, PhantomData))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn is_expression_or_statement(self) -> bool {
        libclang!(clang_isExpression(self.kind()) != 0 || clang_isStatement(self.kind()) != 0)
    }

    pub fn name(self) -> String {
        owned(libclang!(clang_getCursorSpelling(self.0)))
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn collect(
            child: CXCursor,
            _: CXCursor,
            list: CXClientData,
        ) -> CXChildVisitResult {
            // SAFETY: `list` is the vector below, which nothing else uses during the visit.
            unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(child);
            CXChildVisit_Continue
        }
        let mut list = Vec::<CXCursor>::new();
        libclang!(clang_visitChildren(self.0, collect, (&raw mut list).cast()));
        list.into_iter().map(|child| Self(child, PhantomData)).collect()
    }

    pub fn referenced(self) -> Option<Self> {
        self.related(libclang!(clang_getCursorReferenced(self.0)))
    }

    /// Whether this function has a `this`.
    pub fn is_method(self) -> bool {
        let kind = match self.kind() {
            clang_sys::CXCursor_FunctionTemplate => libclang!(clang_getTemplateCursorKind(self.0)),
            kind => kind,
        };
        kind == CXCursor_CXXMethod && libclang!(clang_CXXMethod_isStatic(self.0)) == 0
    }

    pub fn is_specialisation(self) -> bool {
        self.related(libclang!(clang_getSpecializedCursorTemplate(self.0))).is_some()
    }

    pub fn initialiser(self) -> Option<Self> {
        self.related(libclang!(clang_Cursor_getVarDeclInitializer(self.0)))
    }

    pub fn has_static_storage(self) -> bool {
        libclang!(clang_Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    pub fn is_in_system_header(self) -> bool {
        libclang!(clang_Location_isInSystemHeader(clang_getCursorLocation(self.0))) != 0
    }

    /// Where its name is.
    pub fn location(self) -> (File, usize) {
        written_at(libclang!(clang_getCursorLocation(self.0)))
    }

    pub fn span(self) -> (File, Range<usize>) {
        let extent = libclang!(clang_getCursorExtent(self.0));
        let (file, start) = written_at(libclang!(clang_getRangeStart(extent)));
        let (_, end) = written_at(libclang!(clang_getRangeEnd(extent)));
        (file, start..end.max(start))
    }

    /// The text before and from its first token where that is spelled, which may be in a macro.
    pub fn spelling_context(self) -> Option<(&'unit [u8], &'unit [u8])> {
        let unit = libclang!(clang_Cursor_getTranslationUnit(self.0));
        let start = libclang!(clang_getRangeStart(clang_getCursorExtent(self.0)));
        let (mut tokens, mut count) = (null_mut(), 0);
        libclang!(clang_tokenize(unit, clang_getRange(start, start), &mut tokens, &mut count));
        let first = *libclang!(tokens.as_ref())?;
        let (file, offset) = written_at(libclang!(clang_getTokenLocation(unit, first)));
        libclang!(clang_disposeTokens(unit, tokens, count));
        if file.0.is_null() {
            return None;
        }
        let mut size = 0;
        let contents = libclang!(clang_getFileContents(unit, file.0, &mut size));
        if contents.is_null() {
            return None;
        }
        libclang!(std::slice::from_raw_parts(contents.cast::<u8>(), size)).split_at_checked(offset)
    }

    /// The value of an integer constant expression.
    pub fn integer(self) -> Option<i64> {
        let result = libclang!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let is_integer = libclang!(clang_EvalResult_getKind(result)) == CXEval_Int;
        let value = is_integer.then(|| libclang!(clang_EvalResult_getAsLongLong(result)));
        libclang!(clang_EvalResult_dispose(result));
        value
    }

    fn canonical_type(self) -> CXType {
        libclang!(clang_getCanonicalType(clang_getCursorType(self.0)))
    }

    pub fn type_name(self) -> String {
        owned(libclang!(clang_getTypeSpelling(self.canonical_type())))
    }

    #[allow(non_upper_case_globals)]
    pub fn shape(self) -> Shape {
        match self.canonical_type().kind {
            CXType_Bool..=CXType_Int128 | CXType_Enum => Shape::Integer,
            CXType_Float..=CXType_LongDouble | CXType_Complex => Shape::Float,
            CXType_Pointer => Shape::Pointer,
            CXType_LValueReference | CXType_RValueReference => Shape::Reference,
            CXType_ConstantArray | CXType_IncompleteArray..=CXType_DependentSizedArray => {
                Shape::Array
            }
            CXType_Record => Shape::Record,
            _ => Shape::Unknown,
        }
    }
}
