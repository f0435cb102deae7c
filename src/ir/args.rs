//! A list with at most one entry for each operand of an operator.

use std::ops::{Deref, DerefMut};

/// The optimiser makes such lists in all its inner loops, where collecting into a `SmallVec` took a tenth of its time.
#[derive(Clone, Copy, Debug)]
pub struct Args<T> {
    /// Those past `count` repeat the first.
    items: Option<[T; 3]>,
    count: usize,
}

impl<T: Copy> FromIterator<T> for Args<T> {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Args<T> {
        let mut items = items.into_iter();
        let Some(first) = items.next() else { return Args { items: None, count: 0 } };
        let (mut all, mut count) = ([first; 3], 1);
        for item in items {
            all[count] = item;
            count += 1;
        }
        Args { items: Some(all), count }
    }
}

impl<T> Deref for Args<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.items.as_ref().map_or(&[], |items| &items[..self.count])
    }
}

impl<T> DerefMut for Args<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.items.as_mut().map_or(&mut [], |items| &mut items[..self.count])
    }
}

impl<T: Copy> IntoIterator for Args<T> {
    type Item = T;
    type IntoIter = std::iter::Take<std::iter::Flatten<std::option::IntoIter<[T; 3]>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter().flatten().take(self.count)
    }
}
