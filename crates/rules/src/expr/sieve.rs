//! Ruling out many conditions without evaluating them.
//!
//! A table of rules tests a few paths again and again, as in `actor.team == 'sales' && …`. A sieve
//! reads each of those paths once, and then only compares texts.

use indexmap::IndexSet;

use super::{Expr, Fuel, Globals, Operator, Path, Root, Val};

/// The steps of `path == 'text'`: three parts and one comparison.
const STEPS_OF_TEST: usize = 4;

/// The paths that some conditions test, each with the index of its global root.
#[derive(Debug, Default)]
pub(crate) struct Sieve(IndexSet<(usize, Path)>);

/// The tests for a text with which one condition opens. It may have none.
#[derive(Debug, Default)]
pub(crate) struct Opening {
    /// Each is the index of a path in the sieve, and the text that is wanted there.
    tests: Box<[(usize, Box<str>)]>,
    is_in_and: bool,
}

impl Sieve {
    pub(crate) fn add(&mut self, condition: &Expr) -> Opening {
        let (parts, is_in_and) = match condition {
            Expr::Op(Operator::And, parts) => (&**parts, true),
            alone => (std::slice::from_ref(alone), false),
        };
        // Any other part may raise an error, which a later test must not hide.
        let tests = parts.iter().map_while(|part| {
            let Expr::Op(Operator::Eq, sides) = part else { return None };
            let ([Expr::Var(Root::Global(root), path), Expr::Text(text)]
            | [Expr::Text(text), Expr::Var(Root::Global(root), path)]) = &**sides
            else {
                return None;
            };
            Some((self.0.insert_full((*root, path.clone())).0, text.clone()))
        });
        Opening { tests: tests.collect(), is_in_and }
    }

    /// What each path leads to.
    pub(crate) fn read<'a>(&self, globals: &Globals<'a>) -> Vec<Val<'a>> {
        self.0.iter().map(|(root, path)| path.follow(&globals.roots[*root])).collect()
    }
}

impl Opening {
    /// If one of its tests fails on what the sieve read, the steps that evaluating the condition
    /// would take. The caller burns them, so that a sieve does not move the limit on steps.
    pub(crate) fn steps_to_fail(&self, read: &[Val]) -> Option<usize> {
        let mut steps = usize::from(self.is_in_and);
        for (at, wanted) in &self.tests {
            steps += STEPS_OF_TEST;
            let Some(text) = read[*at].as_text().filter(|it| it.len() == wanted.len()) else {
                return Some(steps);
            };
            steps += Fuel::cost_of_reading(text);
            if text != &**wanted {
                return Some(steps);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::expr::{Operators, Precision, Scope, Signatures};

    #[test]
    fn what_is_ruled_out_is_false_and_costs_the_same() {
        let values = json!(["", "a", "b", "long text 1", "long text 2", null, 1, true, ["a"], {}]);
        let values = values.as_array().unwrap();
        let (mut random, mut ruled_out) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let part = |random: &mut fastrand::Rng| {
                let path = random.choice(["data.a", "data.b", "actor.a", "item.a", "data.a.0"]);
                let mut sides = [json!({ "var": path }), values[random.usize(..8)].clone()];
                random.shuffle(&mut sides);
                json!({ "op": random.choice(["eq", "eq", "eq", "ne", "lt"]), "args": sides })
            };
            let parts: Vec<_> = (0..random.usize(..4)).map(|_| part(&mut random)).collect();
            let written = match random.choice(["and", "and", "or", ""]).unwrap() {
                "" => part(&mut random),
                op => json!({ "op": op, "args": parts }),
            };
            let [data, actor] =
                [(); 2].map(|()| json!({ "a": random.choice(values), "b": random.choice(values) }));
            let (fuel, null) = (&Fuel::full(Precision::Exact), &Value::Null);
            let condition = Signatures::of(null).read(&written);
            let roots = [&data, null, &actor, null, null].map(Val::from);
            let globals = Globals { roots, functions: &[], operators: Operators::NONE, fuel };

            let mut sieve = Sieve::default();
            let opening = sieve.add(&condition);
            let Some(steps) = opening.steps_to_fail(&sieve.read(&globals)) else { continue };
            let before = fuel.left.get();
            let value = Scope::new(&globals).evaluate(&condition);
            assert!(matches!(value, Ok(Val::Bool(false))), "{written} on {data} and {actor}");
            assert_eq!(before - fuel.left.get(), steps, "{written} on {data} and {actor}");
            ruled_out += 1;
        }
        assert!(ruled_out > 500, "{ruled_out}");
    }
}
