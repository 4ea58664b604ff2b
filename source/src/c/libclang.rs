//! The little of libclang that is needed, behind safe types.
//!
//! Every call here is sound for the same reason: the library is loaded on this thread before a
//! `TranslationUnit` exists, and a `Cursor` borrows the unit that owns all it points to.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};
use clang_sys::*;

use crate::tree::{Passing, Shape};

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

impl File {
    pub fn path(self) -> Option<PathBuf> {
        (!self.0.is_null()).then(|| owned(libclang!(clang_File_tryGetRealPathName(self.0))).into())
    }

    /// Whether there is none, as for code that the compiler made up.
    pub fn is_absent(self) -> bool {
        self.0.is_null()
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

    pub fn is_expression(self) -> bool {
        libclang!(clang_isExpression(self.kind())) != 0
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
        [CXCursor_Constructor, CXCursor_Destructor, CXCursor_ConversionFunction].contains(&kind)
            || (kind == CXCursor_CXXMethod && libclang!(clang_CXXMethod_isStatic(self.0)) == 0)
    }

    pub fn is_function(self) -> bool {
        self.kind() == CXCursor_FunctionDecl
            || self.kind() == CXCursor_CXXMethod
            || self.is_method()
    }

    /// The name by which every translation unit knows this declaration.
    pub fn symbol(self) -> Box<str> {
        owned(libclang!(clang_getCursorUSR(self.0))).into()
    }

    pub fn definition(self) -> Option<Self> {
        self.related(libclang!(clang_getCursorDefinition(self.0)))
    }

    pub fn owner(self) -> Option<Self> {
        self.related(libclang!(clang_getCursorSemanticParent(self.0)))
    }

    /// The symbols of the virtual functions that this one overrides, at any distance.
    pub fn overridden(self) -> Vec<Box<str>> {
        let (mut list, mut count) = (null_mut(), 0);
        libclang!(clang_getOverriddenCursors(self.0, &mut list, &mut count));
        if list.is_null() {
            return Vec::new();
        }
        // SAFETY: libclang has filled `count` cursors there, which live until they are disposed of.
        let bases = unsafe { std::slice::from_raw_parts(list, count as usize) }.to_vec();
        libclang!(clang_disposeOverriddenCursors(list));
        let bases = bases.into_iter().map(|base| Self(base, PhantomData));
        bases.flat_map(|base| base.overridden().into_iter().chain([base.symbol()])).collect()
    }

    pub fn is_virtual_call(self) -> bool {
        libclang!(clang_Cursor_isDynamicCall(self.0)) != 0
    }

    pub fn is_constant_method(self) -> bool {
        libclang!(clang_CXXMethod_isConst(self.0)) != 0
    }

    pub fn is_thread_local(self) -> bool {
        libclang!(clang_getCursorTLSKind(self.0)) != CXTLS_None
    }

    pub fn is_bit_field(self) -> bool {
        libclang!(clang_Cursor_isBitField(self.0)) != 0
    }

    pub fn returns_reference(self) -> bool {
        let result = libclang!(clang_getCanonicalType(clang_getCursorResultType(self.0)));
        [CXType_LValueReference, CXType_RValueReference].contains(&result.kind)
    }

    /// How this function takes its argument at `index`.
    #[allow(non_upper_case_globals)]
    pub fn passing(self, index: usize) -> Passing {
        let parameter = libclang!(clang_getArgType(self.canonical_type(), index as u32));
        let target = libclang!(clang_getPointeeType(parameter));
        match parameter.kind {
            CXType_Pointer | CXType_LValueReference | CXType_RValueReference
                if libclang!(clang_isConstQualifiedType(target)) != 0 =>
            {
                Passing::Constant
            }
            CXType_Pointer => Passing::MutablePointer,
            CXType_LValueReference | CXType_RValueReference => Passing::MutableReference,
            _ => Passing::Value,
        }
    }

    /// The size of a number, or of what a pointer or an array holds; 0 if it is not a constant.
    #[allow(non_upper_case_globals)]
    pub fn size(self) -> u32 {
        let whole = self.canonical_type();
        let measured = match self.shape() {
            Shape::Pointer => libclang!(clang_getPointeeType(whole)),
            Shape::Array => libclang!(clang_getArrayElementType(whole)),
            Shape::Integer | Shape::Float => whole,
            _ => return 0,
        };
        // Measuring a type that a template leaves open can crash libclang.
        let is_concrete = matches!(
            measured.kind,
            CXType_Bool..=CXType_LongDouble | CXType_Pointer | CXType_Record | CXType_Enum
        ) || [CXType_ConstantArray, CXType_Vector, CXType_Complex]
            .contains(&measured.kind);
        match measured.kind {
            _ if is_concrete => libclang!(clang_Type_getSizeOf(measured)).try_into().unwrap_or(0),
            kind => u32::from(kind == CXType_Void),
        }
    }

    /// The fields of its type, if that is a struct with no base.
    pub fn fields(self) -> Vec<Self> {
        let declaration = self.related(libclang!(clang_getTypeDeclaration(self.canonical_type())));
        let mut members = declaration
            .filter(|found| found.kind() != CXCursor_UnionDecl)
            .map(Self::children)
            .unwrap_or_default();
        let has_base = members.iter().any(|member| member.kind() == CXCursor_CXXBaseSpecifier);
        members.retain(|member| member.kind() == CXCursor_FieldDecl && !has_base);
        members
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
