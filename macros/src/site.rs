//! `site!`.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{parse_quote, Error, Expr, ExprMethodCall, Result};

use crate::arguments::Named;
use crate::{hidden, place, wants_markers};

/// Adaptors whose closures do the work of the task that the item belongs to.
const WORKING_ADAPTORS: [&str; 9] = [
    "map",
    "filter",
    "filter_map",
    "flat_map",
    "inspect",
    "map_while",
    "scan",
    "skip_while",
    "take_while",
];

pub fn expand(Named { name, code }: Named) -> Result<TokenStream> {
    let site = hidden("site");
    let mut marked = code.clone();
    mark_tasks(&mut marked, &site)?;
    if !wants_markers() {
        return Ok(quote!(#code));
    }
    let (value, place) = (hidden("value"), place());
    // The `let` drops the chain's temporaries, which borrow the site, before the site.
    Ok(quote!({ let #site = __advisor::Site::begin(#name, #place); let #value = #marked; #value }))
}

fn mark_tasks(code: &mut Expr, site: &Ident) -> Result<()> {
    let body = match code {
        Expr::ForLoop(code) => &mut code.body,
        Expr::While(code) => &mut code.body,
        Expr::Loop(code) => &mut code.body,
        Expr::Block(_) | Expr::Unsafe(_) => return Ok(()),
        Expr::Group(code) => return mark_tasks(&mut code.expr, site),
        Expr::Paren(code) => return mark_tasks(&mut code.expr, site),
        Expr::Try(code) => return mark_tasks(&mut code.expr, site),
        Expr::MethodCall(call) => {
            mark_chain(call, site);
            return Ok(());
        }
        _ => {
            let expected =
                "expected a loop, an iterator chain, or a block that holds `task!` calls";
            return Err(Error::new_spanned(code, expected));
        }
    };
    body.stmts.insert(0, parse_quote!(#site.iteration();));
    Ok(())
}

/// Counts the items where they enter the chain's first closure, or else its consumer.
fn mark_chain(call: &mut ExprMethodCall, site: &Ident) {
    let follows_consumer =
        ["unwrap", "expect", "unwrap_or", "sqrt"].iter().any(|name| call.method == name);
    match &mut *call.receiver {
        Expr::MethodCall(earlier)
            if follows_consumer || WORKING_ADAPTORS.iter().any(|name| earlier.method == name) =>
        {
            mark_chain(earlier, site);
        }
        items => *items = parse_quote!(#site.tasks(#items)),
    }
}
