//! Python's values. Lists are copied, so only a method called through a name changes one.

use ruff_python_ast::{CmpOp, Operator};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    None,
    Boolean(bool),
    Number(i64),
    Text(String),
    /// A list, a tuple or a set.
    List(Vec<Value>),
    /// A module, a function or an object, by its dotted name.
    Object(String),
}

/// Why a statement did not reach its end.
#[derive(Debug)]
pub enum Stop {
    /// It is beyond this interpreter.
    Unknown,
    /// Python would raise an exception.
    Raised,
    Returned(Value),
}

pub type Result<T = Value> = std::result::Result<T, Stop>;

impl Value {
    pub fn of_texts<T: ToString>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::List(
            texts
                .into_iter()
                .map(|it| Self::Text(it.to_string()))
                .collect(),
        )
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Boolean(value) => *value,
            Self::Number(number) => *number != 0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Object(_) => true,
        }
    }

    pub fn text(&self) -> Result<&str> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(Stop::Unknown),
        }
    }

    pub fn items(self) -> Result<Vec<Self>> {
        match self {
            Self::List(items) => Ok(items),
            _ => Err(Stop::Unknown),
        }
    }

    pub fn texts(self) -> Result<Vec<String>> {
        self.items()?
            .iter()
            .map(|item| Ok(item.text()?.to_owned()))
            .collect()
    }

    /// As `str` gives it.
    pub fn show(&self) -> Result<String> {
        Ok(match self {
            Self::Number(number) => number.to_string(),
            _ => self.text()?.to_owned(),
        })
    }

    pub(super) fn size(&self) -> usize {
        1 + match self {
            Self::Text(text) | Self::Object(text) => text.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            _ => 0,
        }
    }

    pub(super) fn combine(self, operator: Operator, right: Self) -> Result {
        Ok(match (self, operator, right) {
            (Self::Text(left), Operator::Add, Self::Text(right)) => Self::Text(left + &right),
            (Self::List(left), Operator::Add | Operator::BitOr, Self::List(right)) => {
                Self::List([left, right].concat())
            }
            (Self::Boolean(left), Operator::BitOr, Self::Boolean(right)) => {
                Self::Boolean(left | right)
            }
            (Self::Boolean(left), Operator::BitAnd, Self::Boolean(right)) => {
                Self::Boolean(left & right)
            }
            (Self::Text(form), Operator::Mod, Self::List(values)) => fill(&form, "%s", &values)?,
            (Self::Text(form), Operator::Mod, value) => fill(&form, "%s", &[value])?,
            _ => return Err(Stop::Unknown),
        })
    }

    pub(super) fn compare(&self, operator: CmpOp, right: &Self) -> Result<bool> {
        let holds = match (self, operator, right) {
            (_, CmpOp::Eq | CmpOp::NotEq | CmpOp::Is | CmpOp::IsNot, _) => self == right,
            (_, CmpOp::In | CmpOp::NotIn, Self::List(items)) => items.contains(self),
            (Self::Text(part), CmpOp::In | CmpOp::NotIn, Self::Text(whole)) => whole.contains(part),
            (Self::Number(left), CmpOp::Lt | CmpOp::GtE, Self::Number(right)) => left < right,
            (Self::Number(left), CmpOp::Gt | CmpOp::LtE, Self::Number(right)) => left > right,
            _ => return Err(Stop::Unknown),
        };
        Ok(holds
            != matches!(
                operator,
                CmpOp::NotEq | CmpOp::IsNot | CmpOp::NotIn | CmpOp::GtE | CmpOp::LtE
            ))
    }
}

/// Puts one of `values` in place of each `mark`.
pub(super) fn fill(form: &str, mark: &str, values: &[Value]) -> Result {
    let pieces = Vec::from_iter(form.split(mark));
    if pieces.len() != values.len() + 1 || pieces.iter().any(|piece| piece.contains(&mark[..1])) {
        return Err(Stop::Unknown);
    }
    let mut text = pieces[0].to_owned();
    for (value, piece) in values.iter().zip(&pieces[1..]) {
        text.extend([&value.show()?, *piece]);
    }
    Ok(Value::Text(text))
}
