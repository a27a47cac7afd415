//! Reading the same fields of every element of an array, in one crossing.

use std::array::from_fn;
use std::rc::Rc;

use super::Operand::{Keys, One};
use super::{Request, Value};
use crate::error::Result;

/// An element, its fields, and whether each of some keys is an own property of it.
pub type Row<const N: usize, const M: usize> = (Value, [Value; N], [bool; M]);

impl Value {
    /// [`Value::fields`] for `keys` and [`Value::has_own`] for `own_keys`, on each element of an
    /// array; `None` for anything else. Fails with [`Value::too_large`] past [`super::MAX_VALUES`].
    pub fn rows<const N: usize, const M: usize>(
        &self,
        keys: [&'static str; N],
        own_keys: [&'static str; M],
    ) -> Result<Option<Vec<Row<N, M>>>> {
        self.read_rows(Request::Rows, keys, own_keys)
    }

    /// Enough of [`Value::rows`] for a check of types, at next to no cost for the array's length. The
    /// host leaves out each element that is like an earlier one: it has the same value under the first
    /// key, and it and its other fields are of the same JSON types.
    pub fn unlike_rows(&self, keys: [&'static str; 3]) -> Result<Option<Vec<Row<3, 0>>>> {
        self.read_rows(Request::UnlikeRows, keys, [])
    }

    fn read_rows<const N: usize, const M: usize>(
        &self,
        request: Request,
        keys: [&'static str; N],
        own_keys: [&'static str; M],
    ) -> Result<Option<Vec<Row<N, M>>>> {
        let Some(handle) = self.first_handle().filter(|_| self.is_array()) else {
            let row = |item: &Self| {
                let owned = own_keys.map(|key| item.has_own(key) == Ok(true));
                Ok((item.clone(), item.fields(keys)?, owned))
            };
            return self.items()?.map(|items| items.iter().map(row).collect()).transpose();
        };
        let operands = [One(self), Keys(&keys), Keys(&own_keys)];
        let Self::Array(cells) = handle.ask(request, &operands)? else {
            return Err(Self::too_large());
        };
        let count = cells.len() / (1 + N + M);
        let mut cells = Rc::unwrap_or_clone(cells).into_iter();
        let mut next = || cells.next().unwrap_or_default();
        let row = |_| (next(), from_fn(|_| next()), from_fn(|_| next().is_truthy()));
        Ok(Some((0..count).map(row).collect()))
    }
}
