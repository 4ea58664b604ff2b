//! Functions that ran though no call shows it: destructors, operators and callbacks.

use super::FrameKind;
use super::machine::Machine;
use super::path::{Path, Root, Step};
use super::value::Value;
use crate::tree::{Kind, Node};

impl Machine<'_, '_> {
    /// Follows them for what they do beyond their arguments.
    pub fn implied_functions(&mut self) {
        let site = self.code.node;
        let mut implied: Vec<_> = self
            .hints
            .ran
            .iter()
            .copied()
            .filter(|function| !site.is_within(*function) && !function.resolved().is_generic)
            .collect();
        implied.sort_by_key(|function| (function.file.path(), function.start()));
        for function in implied {
            let is_followed = |known: &Node| {
                std::ptr::eq(known.file, function.file) && known.span() == function.span()
            };
            let is_nested = function.callable().is_some_and(|outer| !site.is_within(outer));
            if self.effects.callees.iter().any(is_followed)
                || is_nested
                || function.name() == "main"
                || is_only_called_by_name(function, self.index)
                || function.file.path().ends_with("advisor-annotate.h")
            {
                continue;
            }
            self.state = super::state::State { is_live: true, ..Default::default() };
            let anything = Path::new(Root::Own(function, 0)).then(Step::Within);
            let value = Value::pointer(vec![anything.clone()]);
            self.state.store.insert(anything.root, value.clone().into());
            self.straight_from = self.mark();
            let given = vec![value; function.parameters().count() + 1];
            self.with_landing(site, |this| {
                this.inside(FrameKind::Implied, function, |this| {
                    this.activate(function, given, site)
                })
            });
        }
    }
}

/// Whether every call of this Rust function shows its name. The optimiser may still mix its
/// instructions with the site's.
fn is_only_called_by_name(function: Node, index: &crate::Index) -> bool {
    let (name, renaming) = (function.name(), format!("{} as ", function.name()));
    function.is_rust()
        && function.kind() == Kind::Function
        && function.resolved().symbol.is_empty()
        && index.uses(name).next().is_some()
        && !index
            .function_values()
            .any(|value| value.name() == name && !value.resolved().is_function)
        && !index.files().iter().any(|file| file.text(0..file.bytes.len()).contains(&renaming))
}
