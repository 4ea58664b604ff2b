//! The macros' arguments.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, LitStr, Result, Token};

syn::custom_keyword!(key);

/// `"name", code`. The name gains a final zero byte.
pub struct Named {
    pub name: LitStr,
    pub code: Expr,
}

/// `"name", code` or `"name", key = value, code`.
pub struct Lock {
    pub name: LitStr,
    pub key: Option<Expr>,
    pub code: Expr,
}

pub struct Expressions<const COUNT: usize>(pub [Expr; COUNT]);

/// Puts parentheses around each compound `$fragment` that the user's own macro passed. rustc forgets
/// the invisible ones when tokens go through a procedural macro, which would regroup `$sum * 2`.
pub fn with_visible_groups(tokens: TokenStream) -> TokenStream {
    let is_compound = |tokens| match syn::parse2(tokens) {
        Ok(Expr::Unary(unary)) => !matches!(*unary.expr, Expr::Lit(_)),
        Ok(other) => matches!(
            other,
            Expr::Binary(_)
                | Expr::Cast(_)
                | Expr::Closure(_)
                | Expr::Range(_)
                | Expr::Reference(_)
        ),
        Err(_) => false,
    };
    let convert = |token| {
        let TokenTree::Group(group) = token else { return token };
        let inner = with_visible_groups(group.stream());
        if group.delimiter() == Delimiter::None && is_compound(inner.clone()) {
            // With this macro's span, needless parentheses draw no warning.
            return Group::new(Delimiter::Parenthesis, inner).into();
        }
        let mut same = Group::new(group.delimiter(), inner);
        same.set_span(group.span());
        same.into()
    };
    tokens.into_iter().map(convert).collect()
}

fn name(input: ParseStream) -> Result<LitStr> {
    let name: LitStr = input.parse().map_err(|error| {
        Error::new(error.span(), "expected a name in quotes first, as in `\"rows\", code`")
    })?;
    if input.parse::<Option<Token![,]>>()?.is_none() || input.is_empty() {
        return Err(Error::new(name.span(), "expected a comma and then the code after this name"));
    }
    Ok(LitStr::new(&(name.value() + "\0"), name.span()))
}

fn last_code(input: ParseStream) -> Result<Expr> {
    const ONE_EXPRESSION: &str = "expected one expression; put statements in braces";
    if input.peek(Token![let]) {
        return Err(input.error(ONE_EXPRESSION));
    }
    let code = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    if input.is_empty() {
        Ok(code)
    } else {
        Err(input.error(ONE_EXPRESSION))
    }
}

impl Parse for Named {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self { name: name(input)?, code: last_code(input)? })
    }
}

impl Parse for Lock {
    fn parse(input: ParseStream) -> Result<Self> {
        let name = name(input)?;
        // With nothing after it, `key = value` is the code: an assignment to a variable.
        let key_of = |input: ParseStream| -> Result<Expr> {
            input.parse::<key>()?;
            input.parse::<Token![=]>()?;
            let value = input.parse()?;
            input.parse::<Token![,]>()?;
            if input.is_empty() {
                Err(input.error("expected the code"))
            } else {
                Ok(value)
            }
        };
        let key = key_of(&input.fork()).is_ok().then(|| key_of(input)).transpose()?;
        Ok(Self { name, key, code: last_code(input)? })
    }
}

impl<const COUNT: usize> Parse for Expressions<COUNT> {
    fn parse(input: ParseStream) -> Result<Self> {
        let start = input.span();
        let found: Vec<_> =
            Punctuated::<Expr, Token![,]>::parse_terminated(input)?.into_iter().collect();
        let plural = if COUNT == 1 { "" } else { "s" };
        found
            .try_into()
            .map(Self)
            .map_err(|_| Error::new(start, format!("expected {COUNT} argument{plural}")))
    }
}
