//! The macros of `advisor-annotate`. Internal to Advisor, with no stable interface.
//!
//! Each checks its arguments and expands to its code. In a build that Advisor makes, it also calls
//! the support crate `__advisor`, with the kinds of marker that the runtime's `mark` module lists.

mod arguments;
mod site;

use proc_macro::TokenStream;
use proc_macro2::{Ident, Span, TokenStream as Tokens};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::Expr;

use arguments::{Expressions, Lock, Named};

/// The parsed arguments, or else returns the compile error.
macro_rules! arguments {
    ($input:ident as $type:ty) => {
        match syn::parse2::<$type>(arguments::with_visible_groups($input.into())) {
            Ok(parsed) => parsed,
            Err(error) => return error.into_compile_error().into(),
        }
    };
}

fn wants_markers() -> bool {
    std::env::var_os("ADVISOR_MARKERS").is_some()
}

/// A variable that the user's code cannot name.
fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn place() -> Tokens {
    quote!(concat!(file!(), "\0"), line!())
}

/// `code`, with `guard` alive while it runs.
fn guarded(guard: Tokens, code: &Expr) -> TokenStream {
    let name = hidden("_guard");
    if wants_markers() { quote!({ let #name = #guard; #code }) } else { quote!(#code) }.into()
}

#[proc_macro]
pub fn site(input: TokenStream) -> TokenStream {
    let named = arguments!(input as Named);
    site::expand(named).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn task(input: TokenStream) -> TokenStream {
    let Named { name, code } = arguments!(input as Named);
    let place = place();
    guarded(quote!(__advisor::Task::begin(#name, #place)), &code)
}

#[proc_macro]
pub fn lock(input: TokenStream) -> TokenStream {
    let Lock { name, key, code } = arguments!(input as Lock);
    let place = place();
    let key = match key {
        None => quote!(0),
        Some(key) if wants_markers() => quote!(__advisor::key(&(#key))),
        Some(key) => {
            // The key is checked as Advisor's build will check it, and is not left unused.
            let check = quote_spanned!(key.span()=> {
                fn lock_key<K: ::core::hash::Hash + ?Sized>(_: &K) {}
                lock_key(&(#key));
            });
            return quote!({ if false #check #code }).into();
        }
    };
    guarded(quote!(__advisor::Lock::acquire(#name, #key, #place)), &code)
}

/// A marker on its own. An ordinary build checks the arguments and does not evaluate them.
fn mark(kind: usize, address: Tokens, size: Tokens) -> TokenStream {
    let address = quote!(#address as *const _ as *const u8 as usize);
    if wants_markers() {
        quote!({ __advisor::mark(#kind, #address, #size, 0); })
    } else {
        quote!(if false { let _: (usize, usize) = (#address, #size); })
    }
    .into()
}

fn uses(kind: usize, input: TokenStream) -> TokenStream {
    let Expressions([place]) = arguments!(input as Expressions<1>);
    mark(kind, quote!(::core::ptr::addr_of!(#place)), quote!(::core::mem::size_of_val(&#place)))
}

#[proc_macro]
pub fn record_allocation(input: TokenStream) -> TokenStream {
    let Expressions([pointer, size]) = arguments!(input as Expressions<2>);
    mark(8, quote!((#pointer)), quote!(#size))
}

#[proc_macro]
pub fn record_deallocation(input: TokenStream) -> TokenStream {
    let Expressions([pointer]) = arguments!(input as Expressions<1>);
    mark(9, quote!((#pointer)), quote!(0))
}

#[proc_macro]
pub fn induction_uses(input: TokenStream) -> TokenStream {
    uses(10, input)
}

#[proc_macro]
pub fn reduction_uses(input: TokenStream) -> TokenStream {
    uses(11, input)
}

#[proc_macro]
pub fn observe_uses(input: TokenStream) -> TokenStream {
    uses(12, input)
}

#[proc_macro]
pub fn clear_uses(input: TokenStream) -> TokenStream {
    uses(13, input)
}

fn disable(what: usize, input: TokenStream) -> TokenStream {
    let Expressions([code]) = arguments!(input as Expressions<1>);
    let guard = quote!({
        struct Disabled;
        impl Drop for Disabled {
            fn drop(&mut self) {
                __advisor::mark(15, 0, 0, 0);
            }
        }
        __advisor::mark(14, #what, 0, 0);
        Disabled
    });
    guarded(guard, &code)
}

#[proc_macro]
pub fn disable_observation(input: TokenStream) -> TokenStream {
    disable(0, input)
}

#[proc_macro]
pub fn disable_collection(input: TokenStream) -> TokenStream {
    disable(1, input)
}
