//! Keeps recursive call paths short.

/// A call path, outermost first, in which a cycle is cut out if nothing new is on it.
///
/// `main f loop f loop f g` becomes `main f loop f g`. Every item stays on the path and every
/// step is a call that happened, so totals and callers are exact however deep the recursion went.
#[derive(Debug)]
pub struct FoldedPath<T> {
    items: Vec<T>,
    /// Where the last item that was new to the path is.
    newest: usize,
}

impl<T: PartialEq> FoldedPath<T> {
    fn push(&mut self, item: T) {
        match self.items.iter().rposition(|earlier| *earlier == item) {
            Some(earlier) if earlier >= self.newest => self.items.truncate(earlier),
            Some(_) => {}
            None => self.newest = self.items.len(),
        }
        self.items.push(item);
    }

    pub fn into_vec(self) -> Vec<T> {
        self.items
    }
}

impl<T: PartialEq> FromIterator<T> for FoldedPath<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut path = Self { items: Vec::new(), newest: 0 };
        items.into_iter().for_each(|item| path.push(item));
        path
    }
}

#[cfg(test)]
mod tests {
    use super::FoldedPath;

    fn fold(path: &[u8]) -> Vec<u8> {
        path.iter().copied().collect::<FoldedPath<_>>().into_vec()
    }

    #[test]
    fn depth_does_not_lengthen_the_path() {
        assert_eq!(fold(b"mffffg"), b"mfg");
        assert_eq!(fold(b"mflflflflfg"), b"mflfg");
    }

    #[test]
    fn every_short_path_keeps_its_items_and_ends_and_invents_no_call() {
        for number in 0..4u32.pow(7) {
            let path: Vec<u8> = (0..7).map(|digit| (number >> (2 * digit) & 3) as u8).collect();
            let folded = fold(&path);
            assert_eq!((folded.first(), folded.last()), (path.first(), path.last()));
            assert!(path.iter().all(|item| folded.contains(item)), "{path:?}");
            assert!(folded.windows(2).all(|call| path.windows(2).any(|real| real == call)));
        }
    }
}
