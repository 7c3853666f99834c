//! `{ expr }` means exactly its long form.

use fastrand::Rng;
use remitrun_rules::{Document, Ruleset};
use serde_json::{Value, json};

use crate::common::{codes, document, rule};

/// Sign, operator, binding, and whether a run of the sign is one call.
const INFIX: [(&str, &str, u8, bool); 15] = [
    ("||", "or", 1, true),
    ("&&", "and", 2, true),
    ("==", "eq", 3, false),
    ("!=", "ne", 3, false),
    ("<", "lt", 3, false),
    ("<=", "lte", 3, false),
    (">", "gt", 3, false),
    (">=", "gte", 3, false),
    (" in ", "in", 3, false),
    (" ?? ", "coalesce", 4, true),
    ("+", "add", 5, false),
    ("-", "sub", 5, false),
    ("*", "mul", 6, false),
    ("/", "div", 6, false),
    ("%", "mod", 6, false),
];
const TIGHTEST: u8 = 7;

fn leaf(rng: &mut Rng) -> (String, Value) {
    let number = f64::from(rng.i32(-99_999..99_999)) / [1.0, 100.0][rng.usize(..2)];
    let text: String = (0..rng.usize(..5))
        .map(|_| ['a', '"', '\'', '\\', '\n', 'é', ')', '&'][rng.usize(..8)])
        .collect();
    match rng.usize(..7) {
        0 => (number.to_string(), json!(number)),
        1 => (json!(text).to_string(), json!(text)),
        2 => ("null".into(), Value::Null),
        3 => ("true".into(), json!(true)),
        4 => ("params.limit".into(), json!({ "var": "params.limit" })),
        5 => ("data.items[0]['unit-price']".into(), json!({ "var": "data.items.0.unit-price" })),
        _ => ("ctx.index.1".into(), json!({ "var": "ctx.index.1" })),
    }
}

/// One random expression in both forms, with the brackets that a binding of `least` needs.
fn both_forms(rng: &mut Rng, depth: u32, least: u8) -> (String, Value) {
    if depth == 0 {
        return leaf(rng);
    }
    let (form, space, count) =
        (rng.usize(..20), ["", " ", "\n  "][rng.usize(..3)], rng.usize(2..5));
    let mut parts = |bindings: &[u8]| -> (Vec<String>, Vec<Value>) {
        let part = |&least: &u8| {
            let depth = rng.u32(..depth);
            both_forms(rng, depth, least)
        };
        bindings.iter().map(part).unzip()
    };
    let op = |name: &str, args: Vec<Value>| json!({ "op": name, "args": args });
    let (short, long, binding) = match form {
        15 => {
            let (short, args) = parts(&[1, 0, 0]);
            (format!("{} ? {}:{}", short[0], short[1], short[2]), op("if", args), 0)
        }
        16 => {
            let (short, args) = parts(&[TIGHTEST]);
            (format!("!{space}{}", short[0]), op("not", args), TIGHTEST)
        }
        17 => {
            let (short, args) = parts(&vec![0; count - 2]);
            (format!("[{space}{}]", short.join(",")), op("list", args), TIGHTEST)
        }
        18 => {
            let (name, (short, args)) =
                (["max", "x-hours-between", "some"][count - 2], parts(&[0, 0]));
            (format!("{name}({})", short.join(", ")), op(name, args), TIGHTEST)
        }
        19 => {
            let (short, args) = parts(&[0]);
            (format!("twice({})", short[0]), json!({ "fn": "twice", "args": args }), TIGHTEST)
        }
        _ => {
            let (sign, name, binding, any_count) = INFIX[form];
            let mut bindings = vec![binding + 1; if any_count { count } else { 2 }];
            // Arithmetic groups to the left.
            bindings[0] -= u8::from(binding >= 5);
            let (short, args) = parts(&bindings);
            (short.join(&format!("{space}{sign}{space}")), op(name, args), binding)
        }
    };
    (if binding < least || rng.usize(..10) == 0 { format!("({short})") } else { short }, long)
}

#[test]
fn a_short_expression_and_its_long_form_give_the_same_checksum() {
    let mut rng = Rng::with_seed(3);
    let compiled = |assert: Value| Ruleset::compile(&document([rule("a", assert)]));
    let mut checksums = std::collections::HashSet::new();
    for _ in 0..400 {
        let (short, long) = both_forms(&mut rng, 5, 0);
        let from_short =
            compiled(json!({ "expr": short })).unwrap_or_else(|why| panic!("{short}: {why:?}"));
        assert_eq!(from_short.checksum(), compiled(long).unwrap().checksum(), "{short}");
        checksums.insert(from_short.checksum().to_owned());
    }
    assert!(checksums.len() > 350, "different expressions have different checksums");
}

#[test]
fn the_forms_mix_and_give_the_same_bundle() {
    let bundle = |assert: Value| Ruleset::compile(&document([rule("a", assert)])).unwrap().bundle();
    let mixed = json!({ "op": "not", "args": [{ "expr": "-data.n < 1.50" }] });
    let negative = json!({ "op": "sub", "args": [0, { "var": "data.n" }] });
    assert_eq!(
        bundle(mixed),
        bundle(json!({ "op": "not", "args": [{ "op": "lt", "args": [negative, 1.5] }] }))
    );
}

#[test]
fn errors_point_into_the_expression() {
    for (expr, caret, message, help) in [
        ("data.n = 3", "       ^", "expected an operator, found `=`", Some("compare with `==`")),
        ("dta.n > 3", "^", "unknown name `dta`", Some("did you mean `data`?")),
        (
            "1 < data.n < 3",
            "           ^",
            "comparisons cannot be chained: join them with `&&`",
            None,
        ),
        ("'é' == 'open", "       ^", "the string is never closed", None),
        ("len(data.a", "          ^", "expected `,` or `)`, but the expression ends", None),
        ("1 > 1_000", "    ^", "`1_000` is not a number", None),
        (
            "1 < lenn(data.a)",
            "    ^",
            "`lenn` is not declared under `functions`",
            Some("did you mean `len`?"),
        ),
        (
            "1 < params.limt",
            "           ^",
            "`limt` is not declared under `params`",
            Some("did you mean `limit`?"),
        ),
    ] {
        let file =
            Document::from_json(&format!("{:#}", document([rule("a", json!({ "expr": expr }))])))
                .unwrap();
        let problem = Ruleset::compile(file.value()).unwrap_err().remove(0);
        assert_eq!((&*problem.message, problem.help.as_deref()), (message, help));
        let location = file.locate(&problem);
        assert_eq!(location.excerpt, Some(format!("{expr}\n{caret}")));
        assert_eq!(Some((location.line, location.column)), file.position("/rules/0/assert"));
    }
}

#[test]
fn nesting_is_bounded_however_it_is_written() {
    let compiled = |expr: String| Ruleset::compile(&document([rule("a", json!({ "expr": expr }))]));
    assert!(compiled(format!("{}true{}", "!(".repeat(127), ")".repeat(127))).is_ok());
    for unit in ["(", "!", "-", "[", "len(", "1+", "1?1:", "data[", "1||1&&1==1??1+1*("] {
        let problems = compiled(unit.repeat(3000) + "1").unwrap_err();
        assert_eq!(codes(&problems), ["EXPRESSION_TOO_DEEP"], "{unit}");
    }
}
