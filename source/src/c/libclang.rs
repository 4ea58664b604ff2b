//! The little of libclang that is needed, behind safe types.
//!
//! A `File` or a `Cursor` borrows the unit that owns all it points to, and none of the three can
//! leave the thread that loaded the library. "Live" below means that such a borrow is held.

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

pub(super) struct TranslationUnit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

#[derive(Clone, Copy)]
pub(super) struct File<'unit>(CXFile, PhantomData<&'unit TranslationUnit>);

#[derive(Clone, Copy)]
pub(super) struct Cursor<'unit>(CXCursor, PhantomData<&'unit TranslationUnit>);

/// # Safety
/// libclang has just returned `string`, and nothing uses it afterwards.
unsafe fn owned(string: CXString) -> String {
    // SAFETY: the caller vouches for the string.
    let characters = unsafe { clang_getCString(string) };
    let text = (!characters.is_null()).then(|| {
        // SAFETY: they end in a zero, and last until the string is disposed of.
        unsafe { CStr::from_ptr(characters) }.to_string_lossy().into_owned()
    });
    // SAFETY: the text is copied, and the caller gives the string up.
    unsafe { clang_disposeString(string) };
    text.unwrap_or_default()
}

/// Where a location is written: in a macro's argument if it comes from one, else at the macro's use.
///
/// # Safety
/// `location` is in a unit that lives for `'unit`.
unsafe fn written_at<'unit>(location: CXSourceLocation) -> (File<'unit>, usize) {
    let (mut file, mut offset) = (null_mut(), 0);
    // SAFETY: the caller vouches for the location, and null marks a result as unwanted.
    unsafe { clang_getFileLocation(location, &mut file, null_mut(), null_mut(), &mut offset) };
    (File(file, PhantomData), offset as usize)
}

impl PartialEq for File<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: each file is live or null, which this accepts.
        unsafe { clang_File_isEqual(self.0, other.0) != 0 }
    }
}

impl File<'_> {
    pub fn path(self) -> Option<PathBuf> {
        // SAFETY: the file is live, and its name is not kept.
        (!self.0.is_null()).then(|| unsafe { owned(clang_File_tryGetRealPathName(self.0)) }.into())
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
        // SAFETY: the library is loaded on this thread, and this takes no pointer.
        let index = unsafe { clang_createIndex(0, 0) };
        // SAFETY: `name` and `args` outlive the call, and `pointers` has the length given.
        let unit = unsafe {
            clang_parseTranslationUnit(
                index,
                name.as_ptr(),
                pointers.as_ptr(),
                pointers.len() as i32,
                null_mut(),
                0,
                CXTranslationUnit_KeepGoing,
            )
        };
        let parsed = Self { index, unit };
        if unit.is_null() {
            bail!("libclang cannot parse {} with the flags of its build", path.display());
        }
        Ok(parsed)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        // SAFETY: `parse` returns no null unit, and the cursor borrows it.
        Cursor(unsafe { clang_getTranslationUnitCursor(self.unit) }, PhantomData)
    }

    pub fn file(&self, path: &Path) -> Option<File<'_>> {
        let name = CString::new(path.as_os_str().as_bytes()).ok()?;
        // SAFETY: the unit is live, and `name` outlives the call.
        let file = unsafe { clang_getFile(self.unit, name.as_ptr()) };
        (!file.is_null()).then_some(File(file, PhantomData))
    }

    /// The offset and the text of each error in `file`.
    pub fn errors(&self, file: File) -> Vec<(usize, String)> {
        let describe = |index| {
            // SAFETY: the unit is live, and `index` is below its count.
            let diagnostic = unsafe { clang_getDiagnostic(self.unit, index) };
            // SAFETY: the diagnostic is not yet disposed of.
            let is_error = unsafe { clang_getDiagnosticSeverity(diagnostic) } >= CXDiagnostic_Error;
            // SAFETY: likewise, and its location is in this unit.
            let (place, offset) = unsafe { written_at(clang_getDiagnosticLocation(diagnostic)) };
            let options = CXDiagnostic_DisplaySourceLocation;
            // SAFETY: this is called before the diagnostic is disposed of.
            let format = || unsafe { owned(clang_formatDiagnostic(diagnostic, options)) };
            let message = (is_error && place == file).then(format);
            // SAFETY: this is its last use.
            unsafe { clang_disposeDiagnostic(diagnostic) };
            Some((offset, message?))
        };
        // SAFETY: the unit is live.
        (0..unsafe { clang_getNumDiagnostics(self.unit) }).filter_map(describe).collect()
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the unit any more, and a null one is ignored.
        unsafe { clang_disposeTranslationUnit(self.unit) };
        // SAFETY: its only unit is gone.
        unsafe { clang_disposeIndex(self.index) };
    }
}

impl<'unit> Cursor<'unit> {
    /// # Safety
    /// `other` is the null cursor, or one of the same unit.
    unsafe fn related(self, other: CXCursor) -> Option<Self> {
        // SAFETY: the caller vouches for the cursor.
        (unsafe { clang_Cursor_isNull(other) } == 0).then_some(Self(other, PhantomData))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn is_expression(self) -> bool {
        // SAFETY: only a number is passed.
        unsafe { clang_isExpression(self.kind()) != 0 }
    }

    pub fn is_expression_or_statement(self) -> bool {
        // SAFETY: only a number is passed.
        unsafe { clang_isExpression(self.kind()) != 0 || clang_isStatement(self.kind()) != 0 }
    }

    pub fn name(self) -> String {
        // SAFETY: the cursor is live, and the string is not kept.
        unsafe { owned(clang_getCursorSpelling(self.0)) }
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
        // SAFETY: the cursor is live, and `list` is the vector that `collect` expects.
        unsafe { clang_visitChildren(self.0, collect, (&raw mut list).cast()) };
        list.into_iter().map(|child| Self(child, PhantomData)).collect()
    }

    pub fn referenced(self) -> Option<Self> {
        // SAFETY: the cursor is live, and leads only to cursors of its own unit.
        unsafe { self.related(clang_getCursorReferenced(self.0)) }
    }

    /// Whether this function has a `this`.
    pub fn is_method(self) -> bool {
        let kind = match self.kind() {
            // SAFETY: the cursor is live, and a template.
            clang_sys::CXCursor_FunctionTemplate => unsafe { clang_getTemplateCursorKind(self.0) },
            kind => kind,
        };
        [CXCursor_Constructor, CXCursor_Destructor, CXCursor_ConversionFunction].contains(&kind)
            // SAFETY: the cursor is live, and this accepts one of any kind.
            || (kind == CXCursor_CXXMethod && unsafe { clang_CXXMethod_isStatic(self.0) } == 0)
    }

    pub fn is_function(self) -> bool {
        self.kind() == CXCursor_FunctionDecl
            || self.kind() == CXCursor_CXXMethod
            || self.is_method()
    }

    /// The name by which every translation unit knows this declaration.
    pub fn symbol(self) -> Box<str> {
        // SAFETY: the cursor is live, and the string is not kept.
        unsafe { owned(clang_getCursorUSR(self.0)) }.into()
    }

    pub fn definition(self) -> Option<Self> {
        // SAFETY: the cursor is live, and leads only to cursors of its own unit.
        unsafe { self.related(clang_getCursorDefinition(self.0)) }
    }

    pub fn owner(self) -> Option<Self> {
        // SAFETY: the cursor is live, and leads only to cursors of its own unit.
        unsafe { self.related(clang_getCursorSemanticParent(self.0)) }
    }

    /// The symbols of the virtual functions that this one overrides, at any distance.
    pub fn overridden(self) -> Vec<Box<str>> {
        let (mut list, mut count) = (null_mut(), 0);
        // SAFETY: the cursor is live, and both results go to locals.
        unsafe { clang_getOverriddenCursors(self.0, &mut list, &mut count) };
        if list.is_null() {
            return Vec::new();
        }
        // SAFETY: libclang has filled `count` cursors there, which live until they are disposed of.
        let bases = unsafe { std::slice::from_raw_parts(list, count as usize) }.to_vec();
        // SAFETY: the list is copied, and this is its last use.
        unsafe { clang_disposeOverriddenCursors(list) };
        let bases = bases.into_iter().map(|base| Self(base, PhantomData));
        bases.flat_map(|base| base.overridden().into_iter().chain([base.symbol()])).collect()
    }

    pub fn is_virtual_call(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_Cursor_isDynamicCall(self.0) != 0 }
    }

    pub fn is_constant_method(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_CXXMethod_isConst(self.0) != 0 }
    }

    pub fn is_thread_local(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_getCursorTLSKind(self.0) != CXTLS_None }
    }

    pub fn is_bit_field(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_Cursor_isBitField(self.0) != 0 }
    }

    pub fn returns_reference(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        let result = unsafe { clang_getCanonicalType(clang_getCursorResultType(self.0)) };
        [CXType_LValueReference, CXType_RValueReference].contains(&result.kind)
    }

    /// How this function takes its argument at `index`.
    #[allow(non_upper_case_globals)]
    pub fn passing(self, index: usize) -> Passing {
        // SAFETY: the type is of a live cursor, and a wrong index gives the invalid type.
        let parameter = unsafe { clang_getArgType(self.canonical_type(), index as u32) };
        // SAFETY: the type is of a live cursor; if it is no pointer, the result is invalid.
        let target = unsafe { clang_getPointeeType(parameter) };
        // SAFETY: the type is of a live cursor, or invalid, which this accepts.
        let is_constant = unsafe { clang_isConstQualifiedType(target) } != 0;
        match parameter.kind {
            CXType_Pointer | CXType_LValueReference | CXType_RValueReference if is_constant => {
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
            // SAFETY: the type is of a live cursor; if it is no pointer, the result is invalid.
            Shape::Pointer => unsafe { clang_getPointeeType(whole) },
            // SAFETY: the type is an array, of a live cursor.
            Shape::Array => unsafe { clang_getArrayElementType(whole) },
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
            // SAFETY: the type is of a live cursor, and concrete.
            _ if is_concrete => unsafe { clang_Type_getSizeOf(measured) }.try_into().unwrap_or(0),
            kind => u32::from(kind == CXType_Void),
        }
    }

    /// The fields of its type, if that is a struct with no base.
    pub fn fields(self) -> Vec<Self> {
        // SAFETY: the type is of a live cursor, and is declared in the same unit.
        let declaration = unsafe { self.related(clang_getTypeDeclaration(self.canonical_type())) };
        let mut members = declaration
            .filter(|found| found.kind() != CXCursor_UnionDecl)
            .map(Self::children)
            .unwrap_or_default();
        let has_base = members.iter().any(|member| member.kind() == CXCursor_CXXBaseSpecifier);
        members.retain(|member| member.kind() == CXCursor_FieldDecl && !has_base);
        members
    }

    /// Whether its type is a number, an array of numbers, or a struct of such.
    pub fn is_flat(self) -> bool {
        match self.shape() {
            Shape::Integer | Shape::Float => true,
            Shape::Array => {
                !self.type_name().contains(['*', ':'])
                    && (1..=8).contains(&self.size())
                    && !self.type_name().contains("struct")
            }
            Shape::Record => {
                let fields = self.fields();
                !fields.is_empty() && fields.into_iter().all(Self::is_flat)
            }
            _ => false,
        }
    }

    pub fn is_specialisation(self) -> bool {
        // SAFETY: the cursor is live, and leads only to cursors of its own unit.
        unsafe { self.related(clang_getSpecializedCursorTemplate(self.0)) }.is_some()
    }

    pub fn initialiser(self) -> Option<Self> {
        // SAFETY: the cursor is live, and leads only to cursors of its own unit.
        unsafe { self.related(clang_Cursor_getVarDeclInitializer(self.0)) }
    }

    pub fn has_static_storage(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_Cursor_hasVarDeclGlobalStorage(self.0) == 1 }
    }

    pub fn is_in_system_header(self) -> bool {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_Location_isInSystemHeader(clang_getCursorLocation(self.0)) != 0 }
    }

    /// Where its name is.
    pub fn location(self) -> (File<'unit>, usize) {
        // SAFETY: the cursor is live, and its location is in the same unit.
        unsafe { written_at(clang_getCursorLocation(self.0)) }
    }

    pub fn span(self) -> (File<'unit>, Range<usize>) {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        let extent = unsafe { clang_getCursorExtent(self.0) };
        // SAFETY: the range is that of a live cursor.
        let (file, start) = unsafe { written_at(clang_getRangeStart(extent)) };
        // SAFETY: the range is that of a live cursor.
        let (_, end) = unsafe { written_at(clang_getRangeEnd(extent)) };
        (file, start..end.max(start))
    }

    /// The text before and from its first token where that is spelled, which may be in a macro.
    pub fn spelling_context(self) -> Option<(&'unit [u8], &'unit [u8])> {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        let unit = unsafe { clang_Cursor_getTranslationUnit(self.0) };
        // SAFETY: the range is that of a live cursor.
        let start = unsafe { clang_getRangeStart(clang_getCursorExtent(self.0)) };
        let (mut tokens, mut count) = (null_mut(), 0);
        // SAFETY: the range is in `unit`, which is live, and both results go to locals.
        unsafe { clang_tokenize(unit, clang_getRange(start, start), &mut tokens, &mut count) };
        // SAFETY: it is null, or points to at least one token.
        let first = *unsafe { tokens.as_ref() }?;
        // SAFETY: the token is of `unit`, and not yet disposed of.
        let (file, offset) = unsafe { written_at(clang_getTokenLocation(unit, first)) };
        // SAFETY: these are as `clang_tokenize` gave them, and this is their last use.
        unsafe { clang_disposeTokens(unit, tokens, count) };
        if file.0.is_null() {
            return None;
        }
        let mut size = 0;
        // SAFETY: the file is of `unit`, and not null.
        let contents = unsafe { clang_getFileContents(unit, file.0, &mut size) };
        if contents.is_null() {
            return None;
        }
        // SAFETY: the unit holds `size` bytes there, unchanged for as long as it lives.
        unsafe { std::slice::from_raw_parts(contents.cast::<u8>(), size) }.split_at_checked(offset)
    }

    /// The value of an integer constant expression.
    pub fn integer(self) -> Option<i64> {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        let result = unsafe { clang_Cursor_Evaluate(self.0) };
        if result.is_null() {
            return None;
        }
        // SAFETY: the result is not null, and not yet disposed of.
        let is_integer = unsafe { clang_EvalResult_getKind(result) } == CXEval_Int;
        // SAFETY: likewise, and it is an integer.
        let value = is_integer.then(|| unsafe { clang_EvalResult_getAsLongLong(result) });
        // SAFETY: this is its last use.
        unsafe { clang_EvalResult_dispose(result) };
        value
    }

    fn canonical_type(self) -> CXType {
        // SAFETY: the cursor is live, and this accepts one of any kind.
        unsafe { clang_getCanonicalType(clang_getCursorType(self.0)) }
    }

    pub fn type_name(self) -> String {
        // SAFETY: the type is of a live cursor, and its name is not kept.
        unsafe { owned(clang_getTypeSpelling(self.canonical_type())) }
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
