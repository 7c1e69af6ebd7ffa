//! Walks the syntax tree.

use std::collections::HashMap;

use ruff_python_ast::{
    BoolOp, CmpOp, ExceptHandler, Expr, ExprCall, FStringPartRef, InterpolatedStringElement,
    Number, Stmt, StmtFunctionDef, UnaryOp,
};
use ruff_text_size::Ranged;

use super::library;
use super::value::{Result, Stop, Value};

/// What lit gives a configuration, by dotted names such as `config.suffixes`.
pub trait World {
    fn get(&self, name: &str) -> Option<Value>;
    /// `None` deletes it.
    fn set(&mut self, name: &str, value: Option<Value>) -> Result<()>;
    fn call(&mut self, name: &str, arguments: &[Value]) -> Option<Result>;
    /// Is told of each `in` that came out false.
    fn missed(&mut self, item: &Value);
}

struct Interpreter<'a> {
    world: &'a mut dyn World,
    variables: HashMap<String, Value>,
    functions: HashMap<&'a str, &'a StmtFunctionDef>,
    /// Bounds the work, and so the memory, that one file can ask for.
    fuel: usize,
    depth: usize,
    /// Where the last statement to start is in the source.
    offset: usize,
}

const MAX_SOURCE: usize = 64 << 10;
const MAX_DEPTH: usize = 40;
/// The most stack that one byte of source can cost when its tree is dropped.
const STACK_FOR_BYTE: usize = 512;

/// The error is the first line that could not be interpreted. Those before it have had their effect.
pub fn run(source: &str, world: &mut dyn World) -> std::result::Result<(), usize> {
    let line_at = |offset: usize| {
        1 + source
            .bytes()
            .take(offset)
            .filter(|it| *it == b'\n')
            .count()
    };
    if source.len() > MAX_SOURCE {
        return Err(line_at(MAX_SOURCE));
    }
    let stack = (512 << 10) + STACK_FOR_BYTE * source.len();
    stacker::maybe_grow(stack, stack, || {
        let module = ruff_python_parser::parse_module(source)
            .map_err(|error| line_at(error.location.start().into()))?;
        let mut interpreter = Interpreter {
            world,
            variables: HashMap::new(),
            functions: HashMap::new(),
            fuel: 1 << 20,
            depth: 0,
            offset: 0,
        };
        interpreter
            .run(module.suite())
            .map_err(|_| line_at(interpreter.offset))
    })
}

impl<'a> Interpreter<'a> {
    fn run(&mut self, statements: &'a [Stmt]) -> Result<()> {
        statements.iter().try_for_each(|statement| {
            self.offset = statement.start().into();
            self.nested(|this| this.execute(statement).map(|()| Value::None))
                .map(drop)
        })
    }

    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Result) -> Result {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH {
            Err(Stop::Unknown)
        } else {
            work(self)
        };
        self.depth -= 1;
        self.fuel = self
            .fuel
            .checked_sub(value.as_ref().map_or(1, Value::size))
            .ok_or(Stop::Unknown)?;
        value
    }

    fn execute(&mut self, statement: &'a Stmt) -> Result<()> {
        match statement {
            Stmt::Pass(_) | Stmt::Assert(_) => {}
            Stmt::Expr(it) => drop(self.evaluate(&it.value)?),
            Stmt::Import(it) => it.names.iter().for_each(|name| self.import("", name)),
            Stmt::ImportFrom(it) => {
                let module = format!("{}.", it.module.as_deref().unwrap_or_default());
                it.names.iter().for_each(|name| self.import(&module, name));
            }
            Stmt::FunctionDef(it) => drop(self.functions.insert(&it.name, it)),
            Stmt::Return(it) => {
                return Err(Stop::Returned(
                    it.value
                        .as_ref()
                        .map_or(Ok(Value::None), |it| self.evaluate(it))?,
                ));
            }
            Stmt::Assign(it) => {
                let value = self.evaluate(&it.value)?;
                it.targets
                    .iter()
                    .try_for_each(|target| self.assign(target, Some(value.clone())))?;
            }
            Stmt::AugAssign(it) => {
                let value = self
                    .evaluate(&it.target)?
                    .combine(it.op, self.evaluate(&it.value)?)?;
                self.assign(&it.target, Some(value))?;
            }
            Stmt::Delete(it) => it
                .targets
                .iter()
                .try_for_each(|target| self.assign(target, None))?,
            Stmt::If(it) => {
                let others = it
                    .elif_else_clauses
                    .iter()
                    .map(|clause| (clause.test.as_ref(), &clause.body));
                for (test, body) in [(Some(&*it.test), &it.body)].into_iter().chain(others) {
                    if test.map_or(Ok(true), |test| self.holds(test))? {
                        return self.run(body);
                    }
                }
            }
            Stmt::For(it) => {
                for item in self.evaluate(&it.iter)?.items()? {
                    self.assign(&it.target, Some(item))?;
                    self.run(&it.body)?;
                }
                self.run(&it.orelse)?;
            }
            Stmt::With(it) if it.items.iter().all(|item| item.optional_vars.is_none()) => {
                it.items
                    .iter()
                    .try_for_each(|item| self.evaluate(&item.context_expr).map(drop))?;
                self.run(&it.body)?;
            }
            Stmt::Try(it) if it.finalbody.is_empty() => {
                match (self.run(&it.body), it.handlers.first()) {
                    (Err(Stop::Raised), Some(ExceptHandler::ExceptHandler(handler))) => {
                        self.run(&handler.body)?
                    }
                    (ended, _) => ended.and_then(|()| self.run(&it.orelse))?,
                }
            }
            _ => return Err(Stop::Unknown),
        }
        Ok(())
    }

    fn import(&mut self, module: &str, alias: &ruff_python_ast::Alias) {
        let own = alias.asname.as_ref().unwrap_or(&alias.name).to_string();
        self.variables
            .insert(own, Value::Object(format!("{module}{}", alias.name)));
    }

    fn assign(&mut self, target: &'a Expr, value: Option<Value>) -> Result<()> {
        let name = match target {
            Expr::Name(it) => {
                self.variables
                    .insert(it.id.to_string(), value.ok_or(Stop::Unknown)?);
                return Ok(());
            }
            Expr::Attribute(it) => format!("{}.{}", self.object(&it.value)?, it.attr),
            Expr::Subscript(it) => format!(
                "{}[{}",
                self.object(&it.value)?,
                self.evaluate(&it.slice)?.text()?
            ),
            _ => return Err(Stop::Unknown),
        };
        self.world.set(&name, value)
    }

    fn object(&mut self, expression: &'a Expr) -> Result<String> {
        match self.evaluate(expression)? {
            Value::Object(name) => Ok(name),
            _ => Err(Stop::Unknown),
        }
    }

    fn member(&self, name: String) -> Value {
        (self.world.get(&name).or_else(|| library::constant(&name))).unwrap_or(Value::Object(name))
    }

    /// An object may be a setting that nobody knows, so it decides nothing.
    fn holds(&mut self, expression: &'a Expr) -> Result<bool> {
        match self.evaluate(expression)? {
            Value::Object(_) => Err(Stop::Unknown),
            value => Ok(value.is_true()),
        }
    }

    fn evaluate(&mut self, expression: &'a Expr) -> Result {
        self.nested(|this| this.evaluate_here(expression))
    }

    fn evaluate_all(&mut self, expressions: &'a [Expr]) -> Result<Vec<Value>> {
        expressions.iter().map(|it| self.evaluate(it)).collect()
    }

    fn evaluate_here(&mut self, expression: &'a Expr) -> Result {
        Ok(match expression {
            Expr::NoneLiteral(_) => Value::None,
            Expr::BooleanLiteral(it) => Value::Boolean(it.value),
            Expr::NumberLiteral(it) if let Number::Int(number) = &it.value => {
                Value::Number(number.as_i64().ok_or(Stop::Unknown)?)
            }
            Expr::StringLiteral(it) => Value::Text(it.value.to_str().to_owned()),
            Expr::FString(it) => Value::Text(
                it.value
                    .iter()
                    .map(|part| self.interpolate(part))
                    .collect::<Result<_>>()?,
            ),
            Expr::List(it) => Value::List(self.evaluate_all(&it.elts)?),
            Expr::Tuple(it) => Value::List(self.evaluate_all(&it.elts)?),
            Expr::Set(it) => Value::List(self.evaluate_all(&it.elts)?),
            Expr::Name(it) => self
                .variables
                .get(it.id.as_str())
                .cloned()
                .unwrap_or_else(|| self.member(it.id.to_string())),
            Expr::Attribute(it) => {
                let object = self.object(&it.value)?;
                self.member(format!("{object}.{}", it.attr))
            }
            Expr::Subscript(it) => match (self.evaluate(&it.value)?, &*it.slice) {
                (Value::Text(text), Expr::Slice(slice))
                    if let (Some(start), None, None) =
                        (&slice.lower, &slice.upper, &slice.step) =>
                {
                    let start = self
                        .evaluate(start)?
                        .show()?
                        .parse()
                        .or(Err(Stop::Unknown))?;
                    Value::Text(text.chars().skip(start).collect())
                }
                (Value::List(items), index) => {
                    let index = self
                        .evaluate(index)?
                        .show()?
                        .parse()
                        .or(Err(Stop::Unknown))?;
                    items.into_iter().nth(index).ok_or(Stop::Raised)?
                }
                (Value::Object(name), key) => {
                    let key = self.evaluate(key)?;
                    self.world
                        .get(&format!("{name}[{}", key.text()?))
                        .ok_or(Stop::Raised)?
                }
                _ => return Err(Stop::Unknown),
            },
            Expr::UnaryOp(it) if it.op == UnaryOp::Not => Value::Boolean(!self.holds(&it.operand)?),
            Expr::BinOp(it) => self
                .evaluate(&it.left)?
                .combine(it.op, self.evaluate(&it.right)?)?,
            Expr::If(it) => match self.holds(&it.test)? {
                true => self.evaluate(&it.body)?,
                false => self.evaluate(&it.orelse)?,
            },
            Expr::BoolOp(it) => {
                let mut value = Value::None;
                for operand in &it.values {
                    value = self.evaluate(operand)?;
                    if matches!(value, Value::Object(_)) || value.is_true() == (it.op == BoolOp::Or)
                    {
                        break;
                    }
                }
                value
            }
            Expr::Compare(it) if let Some((left, operator, right)) = it.as_single() => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                let is_membership = matches!(operator, CmpOp::In | CmpOp::NotIn);
                let right = match right {
                    Value::Object(name) if is_membership => self
                        .world
                        .call(&format!("{name}.keys"), &[])
                        .ok_or(Stop::Unknown)??,
                    Value::Object(_) => return Err(Stop::Unknown),
                    _ if matches!(left, Value::Object(_)) => return Err(Stop::Unknown),
                    right => right,
                };
                if is_membership && !left.compare(CmpOp::In, &right)? {
                    self.world.missed(&left);
                }
                Value::Boolean(left.compare(*operator, &right)?)
            }
            Expr::Call(it) => self.call(it)?,
            Expr::Generator(it) => self.comprehend(&it.elt, &it.generators)?,
            Expr::ListComp(it) => self.comprehend(&it.elt, &it.generators)?,
            _ => return Err(Stop::Unknown),
        })
    }

    fn comprehend(
        &mut self,
        element: &'a Expr,
        loops: &'a [ruff_python_ast::Comprehension],
    ) -> Result {
        let ([over], mut values) = (loops.as_array().ok_or(Stop::Unknown)?, Vec::new());
        for item in self.evaluate(&over.iter)?.items()? {
            self.assign(&over.target, Some(item))?;
            if over
                .ifs
                .iter()
                .try_fold(true, |all, test| Ok(all && self.holds(test)?))?
            {
                values.push(self.evaluate(element)?);
            }
        }
        Ok(Value::List(values))
    }

    fn interpolate(&mut self, part: FStringPartRef<'a>) -> Result<String> {
        let show = |element: &'a InterpolatedStringElement| match element {
            InterpolatedStringElement::Literal(it) => Ok(it.value.to_string()),
            InterpolatedStringElement::Interpolation(it) if it.format_spec.is_none() => {
                self.evaluate(&it.expression)?.show()
            }
            _ => Err(Stop::Unknown),
        };
        match part {
            FStringPartRef::Literal(it) => Ok(it.value.to_string()),
            FStringPartRef::FString(it) => it.elements.iter().map(show).collect(),
        }
    }

    /// Only the file's own functions take keywords. Those of the others change nothing here.
    fn call(&mut self, call: &'a ExprCall) -> Result {
        let arguments = self.evaluate_all(&call.arguments.args)?;
        let name = match &*call.func {
            Expr::Attribute(it) => match self.evaluate(&it.value)? {
                Value::Object(object) => format!("{object}.{}", it.attr),
                mut value => {
                    let result = library::method(&mut value, &it.attr, &arguments)?;
                    if result == Value::None {
                        self.assign(&it.value, Some(value))?;
                    }
                    return Ok(result);
                }
            },
            function => self.object(function)?,
        };
        let Some(&function) = self.functions.get(name.as_str()) else {
            return self
                .world
                .call(&name, &arguments)
                .unwrap_or_else(|| library::function(&name, &arguments));
        };
        let (mut locals, mut arguments) = (self.variables.clone(), arguments.into_iter());
        self.fuel = self
            .fuel
            .saturating_sub(locals.values().map(Value::size).sum());
        for parameter in &function.parameters.args {
            let name = parameter.parameter.name.as_str();
            let given = call
                .arguments
                .find_keyword(name)
                .map(|keyword| &keyword.value);
            let value = match (arguments.next(), given.or(parameter.default.as_deref())) {
                (Some(value), _) => value,
                (None, other) => self.evaluate(other.ok_or(Stop::Unknown)?)?,
            };
            locals.insert(name.to_owned(), value);
        }
        let globals = std::mem::replace(&mut self.variables, locals);
        let ended = self.run(&function.body);
        self.variables = globals;
        match ended {
            Err(Stop::Returned(value)) => Ok(value),
            ended => ended.map(|()| Value::None),
        }
    }
}
