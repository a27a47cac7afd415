//! Reading a [`Value`], whether we own it or the host does.
//!
//! Each read of a host value is one crossing and may run a getter, hence the `Result`s. Ask for
//! all the fields of an object at once, with [`Value::fields`].

use std::rc::Rc;

use super::Operand::{Keys, Name, One, Path};
use super::object::array_index;
use super::{Handle, HostKind, MAX_SAFE_INTEGER, MAX_VALUES, Object, Request, Text, Value};
use crate::error::Result;

impl Value {
    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined) || self.host_kind() == Some(HostKind::Hole)
    }

    pub fn is_defined(&self) -> bool {
        !self.is_undefined()
    }

    pub fn is_nullish(&self) -> bool {
        matches!(self, Self::Null) || self.is_undefined()
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Bool(flag) => *flag,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::String(text) => !text.is_empty(),
            _ => !self.is_nullish(),
        }
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::String(_)) || self.host_kind() == Some(HostKind::String)
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(_)) || self.host_kind() == Some(HostKind::Array)
    }

    /// Any object that is not an array, class instances included.
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
            || matches!(self.host_kind(), Some(HostKind::Object | HostKind::Instance))
    }

    /// An object whose prototype is `null` or the `Object.prototype` of any realm.
    pub fn is_plain_object(&self) -> bool {
        match self {
            Self::Host(handle) if handle.kind() == HostKind::Object => {
                handle.ask(Request::IsPlain, &[One(self)]).is_ok_and(|it| it.is_truthy())
            }
            _ => matches!(self, Self::Object(_)),
        }
    }

    pub fn is_function(&self) -> bool {
        matches!(self, Self::Function(_)) || self.host_kind() == Some(HostKind::Function)
    }

    pub fn host_kind(&self) -> Option<HostKind> {
        match self {
            Self::Host(handle) => Some(handle.kind()),
            _ => None,
        }
    }

    /// `Some` unless this is `undefined`.
    pub fn defined(&self) -> Option<&Self> {
        self.is_defined().then_some(self)
    }

    /// `Some` unless this is `undefined` or `null`; what `??` would keep.
    pub fn present(&self) -> Option<&Self> {
        (!self.is_nullish()).then_some(self)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_finite(&self) -> Option<f64> {
        self.as_number().filter(|number| number.is_finite())
    }

    /// The value if `Number.isSafeInteger` holds.
    pub fn as_integer(&self) -> Option<i64> {
        let is_safe = |n: &f64| n.abs() <= MAX_SAFE_INTEGER as f64 && (*n as i64) as f64 == *n;
        self.as_number().filter(is_safe).map(|number| number as i64)
    }

    /// A safe integer of at least 1.
    pub fn as_positive(&self) -> Option<u64> {
        self.as_integer().filter(|&integer| integer > 0).map(i64::unsigned_abs)
    }

    /// An option that is an integer from 1 to `max`, with `default` for `undefined` and `null`.
    pub fn limit_or(&self, default: i64, max: i64) -> Option<i64> {
        self.present().map_or(Some(default), Self::as_integer).filter(|it| (1..=max).contains(it))
    }

    /// The string, fetched from the host if it is a long one.
    pub fn as_text(&self) -> Option<Text> {
        match self {
            Self::String(text) => Some(text.clone()),
            Self::Host(handle) if handle.kind() == HostKind::String => {
                self.opened().ok()?.as_text()
            }
            _ => None,
        }
    }

    /// The string, unless it is empty.
    pub fn as_nonempty(&self) -> Option<Text> {
        self.as_text().filter(|text| !text.is_empty())
    }

    /// The `length` of a string, found without fetching a long one; `None` for anything else.
    pub fn string_length(&self) -> Result<Option<f64>> {
        Ok(match self {
            Self::String(text) => Some(text.utf16_len() as f64),
            Self::Host(handle) if self.is_string() => {
                handle.ask(Request::Length, &[One(self)])?.as_number()
            }
            _ => None,
        })
    }

    /// The string, unless it is empty after `trim()`.
    pub fn as_nonblank(&self) -> Option<Text> {
        self.as_text().filter(|text| !text.is_blank())
    }

    /// `value?.[key]`, for objects and arrays. Anything else has no fields.
    pub fn get(&self, key: &str) -> Result<Self> {
        match self {
            Self::Host(handle) => handle.ask(Request::Get, &[One(self), Name(key)]),
            _ => Ok(self.owned_property(key)),
        }
    }

    /// Several [`Value::get`]s in one crossing, in the order given.
    pub fn fields<const N: usize>(&self, keys: [&'static str; N]) -> Result<[Self; N]> {
        let mut fields = [const { Self::Undefined }; N];
        self.read_fields(&keys, &mut fields).map(|()| fields)
    }

    /// Not generic, so that all callers run the same code, which then stays in the cache.
    fn read_fields(&self, keys: &[&'static str], fields: &mut [Self]) -> Result<()> {
        match self {
            Self::Host(handle) => {
                handle.host().ask_into(Request::Fields, &[One(self), Keys(keys)], fields)?;
            }
            Self::Object(_) | Self::Array(_) => {
                fields.iter_mut().zip(keys).for_each(|(it, key)| *it = self.owned_property(key));
            }
            _ => {}
        }
        Ok(())
    }

    /// Follows own properties only; `undefined` as soon as one is missing.
    pub fn own_path(&self, path: &[Text]) -> Result<Self> {
        let mut current = self.clone();
        for (depth, key) in path.iter().enumerate() {
            if let Self::Host(handle) = &current {
                return handle.ask(Request::OwnPath, &[One(&current), Path(&path[depth..])]);
            }
            current = current.owned_property(key);
        }
        Ok(current)
    }

    /// [`Value::own_path`] along `key` and then `path`.
    pub fn own_path_under(&self, key: &str, path: &[Text]) -> Result<Self> {
        match self {
            Self::Host(handle) => handle.ask(Request::OwnPath, &[One(self), Path(path), Name(key)]),
            _ => self.owned_property(key).own_path(path),
        }
    }

    fn owned_property(&self, key: &str) -> Self {
        match self {
            Self::Object(object) => object.get(key).into(),
            Self::Array(items) if key == "length" => items.len().into(),
            Self::Array(items) => array_index(key).and_then(|at| items.get(at as usize)).into(),
            _ => Self::Undefined,
        }
    }

    /// `key in value`.
    pub fn has(&self, key: &str) -> Result<bool> {
        self.test_key(Request::Has, key)
    }

    /// `Object.hasOwn(value, key)`.
    pub fn has_own(&self, key: &str) -> Result<bool> {
        self.test_key(Request::HasOwn, key)
    }

    fn test_key(&self, request: Request, key: &str) -> Result<bool> {
        match self {
            Self::Object(object) => Ok(object.contains_key(key)),
            Self::Host(handle) => Ok(handle.ask(request, &[One(self), Name(key)])?.is_truthy()),
            _ => Ok(self.owned_property(key).is_defined()),
        }
    }

    /// The elements of an array as they are now; `None` for anything else.
    pub fn items(&self) -> Result<Option<Rc<Vec<Self>>>> {
        match self {
            Self::Array(items) => Ok(Some(items.clone())),
            _ if self.is_array() => self.opened()?.items(),
            _ => Ok(None),
        }
    }

    /// The own enumerable properties of an object as they are now; `None` for anything else,
    /// arrays included.
    pub fn entries(&self) -> Result<Option<Rc<Object>>> {
        match self {
            Self::Object(object) => Ok(Some(object.clone())),
            _ if self.is_object() => self.opened()?.entries(),
            _ => Ok(None),
        }
    }

    /// The top level of a host value, as an owned one.
    fn opened(&self) -> Result<Self> {
        let Self::Host(handle) = self else { return Ok(self.clone()) };
        match handle.ask(Request::Open, &[One(self), One(&MAX_VALUES.into())])? {
            Self::Host(_) => Err(Self::too_large()),
            opened => Ok(opened),
        }
    }

    /// `{ ...self, ...overrides }`.
    pub fn spread(&self, overrides: &Self) -> Result<Self> {
        if let Some(handle) = self.handle().or(overrides.handle()) {
            return handle.ask(Request::Spread, &[One(self), One(overrides)]);
        }
        let mut merged = self.entries()?.map(Rc::unwrap_or_clone).unwrap_or_default();
        merged.extend(overrides.entries()?.iter().flat_map(|object| object.iter().cloned()));
        Ok(merged.into())
    }

    /// Hands `value` to the host that holds `self`. It is then one object however often it
    /// crosses, and is never converted again.
    pub fn adopt(&self, value: Self) -> Result<Self> {
        match self.handle() {
            Some(handle) if value.handle().is_none() => handle.ask(Request::Itself, &[One(&value)]),
            _ => Ok(value),
        }
    }

    /// `Object.is`. Objects that we own are the same only as clones of one another.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Host(handle), _) | (_, Self::Host(handle)) => {
                let answer = handle.ask(Request::Is, &[One(self), One(other)]);
                answer.is_ok_and(|same| same.is_truthy())
            }
            (Self::Number(left), Self::Number(right)) => {
                left.to_bits() == right.to_bits() || (left.is_nan() && right.is_nan())
            }
            (Self::Array(left), Self::Array(right)) => Rc::ptr_eq(left, right),
            (Self::Object(left), Self::Object(right)) => Rc::ptr_eq(left, right),
            _ => self == other,
        }
    }

    /// `util.isDeepStrictEqual`. Fails with [`Value::too_large`] past [`MAX_VALUES`].
    pub fn deep_equals(&self, other: &Self) -> Result<bool> {
        let mut left = MAX_VALUES;
        self.deep_equals_within(other, &mut |values| {
            left = left.checked_sub(values).ok_or_else(Self::too_large)?;
            Ok(())
        })
    }

    /// [`Value::deep_equals`] that has `spend` approve the size of each part before it is compared.
    pub fn deep_equals_within(
        &self,
        other: &Self,
        spend: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<bool> {
        let is_container = |value: &Self| value.is_array() || value.is_object();
        let mut all_equal = |pairs: &mut dyn Iterator<Item = (&Self, Option<&Self>)>| {
            for (left, right) in pairs {
                spend(1)?;
                if !right.map_or(Ok(false), |right| left.deep_equals_within(right, spend))? {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        match (self, other) {
            (counted, Self::Host(handle)) | (Self::Host(handle), counted) => {
                // A comparison goes no further than either side reaches, so one count is enough.
                if is_container(self) && is_container(other) {
                    let size = handle.ask(Request::Count, &[One(counted)])?;
                    spend(size.as_positive().map_or(usize::MAX, |size| size as usize))?;
                }
                Ok(handle.ask(Request::DeepEquals, &[One(self), One(other)])?.is_truthy())
            }
            (Self::Array(left), Self::Array(right)) if left.len() == right.len() => {
                all_equal(&mut left.iter().zip(right.iter().map(Some)))
            }
            (Self::Object(left), Self::Object(right)) if left.len() == right.len() => {
                all_equal(&mut left.iter().map(|(key, value)| (value, right.get(key))))
            }
            _ => Ok(self.is(other)),
        }
    }

    /// `String(value)`, for messages that quote what the host passed.
    pub fn to_js_string(&self) -> Result<Text> {
        Ok(match self {
            Self::Undefined => "undefined".into(),
            Self::Null => "null".into(),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Number(number) => ryu_js::Buffer::new().format(*number).into(),
            Self::String(text) => text.clone(),
            Self::Array(items) => {
                let text = |item: &Self| item.present().map_or(Ok("".into()), Self::to_js_string);
                items.iter().map(text).collect::<Result<Vec<_>>>()?.join(",").into()
            }
            Self::Object(_) => "[object Object]".into(),
            Self::Function(_) => "function".into(),
            Self::Host(handle) => {
                let text = handle.ask(Request::ToString, &[One(self)])?;
                text.as_text().unwrap_or_default()
            }
        })
    }

    /// The class, name, message and code of an `Error` instance.
    pub(crate) fn error_fields(&self) -> Option<[Self; 4]> {
        let fields = self.handle()?.ask(Request::ErrorFields, &[One(self)]);
        Some(fields.ok()?.into_tuple())
    }

    /// The first `N` elements of an array that we own, padded with `undefined`.
    pub fn into_tuple<const N: usize>(self) -> [Self; N] {
        let Self::Array(items) = self else { return std::array::from_fn(|_| Self::Undefined) };
        let mut items = Rc::unwrap_or_clone(items).into_iter();
        std::array::from_fn(|_| items.next().unwrap_or_default())
    }

    pub(super) fn handle(&self) -> Option<&Handle> {
        match self {
            Self::Host(handle) => Some(handle),
            _ => None,
        }
    }
}
