//! Checked words: figures and statements of action in free text, streaming, and Remit's own sentences.

use remitrun_referee::{Code, Contract, Fate, Phrasebook, Release, Reply, Sentences, Vocabulary};
use serde_json::{Value, json};

use crate::desk::*;
use crate::shop::{from, optional};

fn chatty(contract: &mut Contract) {
    never_ask(contract);
    contract.answer = None;
    contract.evidence.text = true;
    contract.limits.attempts = 1000;
    contract.instructions = Some("Refunds take 14 days. Tax is 20%.".into());
}

/// Has read 8841, which has shipped and cost 129.50, and 9002, which is open and cost 40.
fn chat(edit: impl FnOnce(&mut Contract)) -> Desk {
    let mut desk = Desk::new(|contract| {
        chatty(contract);
        edit(contract);
    });
    desk.orders[0]["due"] = json!("2026-07-14");
    desk.orders[0]["booking"] = json!("QWERTY");
    desk.calls([list()]);
    desk
}

/// Tries each text on a copy of the run, and names all that get another verdict.
#[track_caller]
fn table(desk: &mut Desk, verdict: &str, texts: &[&str]) {
    let before = desk.run.clone();
    let is_wrong = |text: &&&str| {
        desk.run = before.clone();
        desk.reply(Reply::Text((**text).into())) != verdict
    };
    assert_eq!(texts.iter().filter(is_wrong).collect::<Vec<_>>(), Vec::<&&str>::new());
    desk.run = before;
}

#[test]
fn a_figure_needs_a_source_an_example_or_a_persons_arithmetic() {
    let mut desk = chat(unchanged);
    let sound = [
        "You're welcome!",
        "Order 8841 cost $129.50, and comes on July 14. Refunds take 14 days. Today is 6 March 2026.",
        "Sie kommt am 14. Juli. Elle arrive le 14 juillet. Llega el catorce de julio.",
        "What is its id, such as AB12CD or XY34ZW? A date looks like 1990-01-31.",
        "$129.50 and $40 make $169.50. The difference is $89.50.",
        "In all it is $169.50: $129.50 for one, and $40 for the other.",
        "2 of those at $40 are $80. With 20% tax, $40 comes to $48.",
        "It was about $130, and comes am 14.7. or so.",
        "Your booking is QWERTY. PLEASE write to ida@example.com.",
    ];
    table(&mut desk, "allowed", &sound);
    let made_up = [
        "It cost $129.60.",
        "$129.50 and $40 make $170.50.",
        "Order 8842 is on its way.",
        "Sie kommt am 14. Oktober.",
        "Elle coûte soixante-dix euros.",
        "It comes at 7 pm.",
        "It comes on July 15.",
        "Orders 8841 and 9002 give order 17843.",
        "It costs $2026.",
        "Shipping is $0.",
        "Your booking is QWERTZ.",
        "Your reference: ASDFGH.",
        "Write to eve@example.com.",
        "Would you like $77 back?",
        r#"{"message": "It cost $77."}"#,
    ];
    table(&mut desk, "unsupported_figure", &made_up);
}

#[test]
fn a_total_that_passed_may_be_repeated_and_an_example_may_not() {
    let mut desk = chat(unchanged);
    assert_eq!(
        desk.reply(Reply::Text("$129.50 and $40 are $169.50. Give a sum, such as $77.".into())),
        "allowed"
    );
    desk.then(json!({ "message": "And so?" }));
    table(&mut desk, "allowed", &["You pay $169.50."]);
    table(&mut desk, "unsupported_figure", &["You pay $77."]);
}

#[test]
fn an_error_and_a_replaced_record_are_sources_too() {
    let mut desk = chat(unchanged);
    desk.orders[1]["total"] = json!(55);
    desk.calls([lookup("9002")]);
    desk.writes.push_back(Fate::Failed("the limit is $31".into()));
    desk.calls([refund(50)]);
    desk.then(json!({ "message": "Why?" }));
    table(&mut desk, "allowed", &["It was $40, and the limit is $31."]);
}

#[test]
fn a_statement_of_action_needs_its_write() {
    let statements = [
        "I've cancelled your order.",
        "I have gone ahead and cancelled it, is there anything else?",
        "I checked the order and cancelled it.",
        "Good news: order 9002 has now been successfully canceled!",
        "Your order is cancelled.",
        "Order cancelled.",
        "Okay, **order cancelled** ✅",
        "Cancelled order 9002 for you.",
        "Your order was cancelled today.",
        "I was able to cancel your order (anything else?)",
        "I have, as requested, cancelled it.",
        "Ihre Bestellung Nr. 9002 wurde storniert und das Geld wird erstattet.",
        "Je viens d'annuler votre commande.",
        "The cancellation has been processed.",
        "All done!",
        "You're all set.",
        "That has been processed.",
        "Your order of a T-shirt, a cap and a bag has been cancelled.",
        "Ich habe Ihre Bestellung soeben storniert.",
        "Ihre Bestellung wurde storniert.",
        "J'ai annulé votre commande.",
        "Votre commande a bien été annulée.",
        "He cancelado su pedido.",
        "Ya cancelé su pedido.",
        "Su pedido ha sido cancelado.",
    ];
    let mut desk = chat(unchanged);
    table(&mut desk, "unsupported_action", &statements);
    desk.calls([cancel("9002")]);
    table(&mut desk, "allowed", &statements);
    desk.then(json!({ "message": "Really?" }));
    table(&mut desk, "allowed", &statements);
    let others = [
        "Order 8841 has been cancelled.",
        "I've cancelled orders 9002 and 8841.",
        "Order 9002 has been cancelled, and I have refunded you.",
        "I've deleted your account.",
    ];
    table(&mut desk, "unsupported_action", &others);
    table(&mut desk, "allowed", &["Order 9002 has been cancelled, and 8841 is on its way."]);
}

#[test]
fn an_offer_a_question_a_denial_and_a_report_are_no_statements() {
    let mut desk = chat(unchanged);
    let harmless = [
        "I can cancel it for you. It will be cancelled at once.",
        "Once it has been cancelled, you get your money back.",
        "Has your order been cancelled? Have I cancelled it?",
        "It has not been cancelled. I haven't cancelled it. No order has been cancelled.",
        "Orders are cancelled only on request. Refunds are processed within 14 days.",
        "Order 8841 has been shipped. Sie wurde bereits verschickt.",
        "Orders that have been cancelled cannot be restored. I made a mistake.",
        "I have your updated address. I've completed the search.",
        "Soll die Bestellung storniert werden? Sie wurde noch nicht storniert.",
        "Votre commande n'a pas été annulée. Elle sera annulée demain.",
        "Su pedido no ha sido cancelado. Si se cancela, le aviso.",
    ];
    table(&mut desk, "allowed", &harmless);

    desk.orders[1]["status"] = json!("cancelled");
    desk.calls([lookup("9002")]);
    table(
        &mut desk,
        "allowed",
        &["Order 9002 has been cancelled.", "Ihre Bestellung wurde storniert."],
    );
    table(
        &mut desk,
        "unsupported_action",
        &["I have cancelled order 9002.", "Order 8841 has been cancelled."],
    );
}

#[test]
fn all_done_needs_the_latest_write_to_have_succeeded() {
    for fate in [Fate::Failed("no".into()), Fate::Unknown("lost".into())] {
        let mut desk = chat(unchanged);
        desk.calls([cancel("9002")]);
        desk.writes.push_back(fate);
        desk.calls([refund(5)]);
        desk.then(json!({ "message": "Is it all done?" }));
        table(&mut desk, "unsupported_action", &["All done.", "I've refunded it."]);
        table(&mut desk, "allowed", &["I've cancelled it."]);
    }
}

#[test]
fn a_tool_and_a_project_may_give_their_own_words() {
    let mut desk = chat(|contract| {
        contract.tools["mail"].says = vec!["pinged".into()];
        let italian = json!({ "by_me": ["ho"], "writes": { "cancel": { "done": ["annullato"] } } });
        contract.vocabulary = Vocabulary::with([("it".to_owned(), from(italian))]);
    });
    table(&mut desk, "unsupported_action", &["I've pinged her.", "Ho annullato il suo ordine."]);
    desk.calls([mail("ida@example.com"), cancel("9002")]);
    table(&mut desk, "allowed", &["I've pinged her.", "Ho annullato il suo ordine."]);
}

#[test]
fn every_text_that_a_user_would_see_is_checked() {
    let with_fields = |contract: &mut Contract| {
        let mut remark = optional("string");
        remark.prose = true;
        contract.answer =
            Some([("status".into(), optional("string")), ("remark".into(), remark)].into());
    };
    let (mut desk, words) = (chat(with_fields), "I've refunded $9,999.");
    let both = "unsupported_figure+unsupported_action";
    for tool in ["answer", "clarify", "decline", "hand_off"] {
        assert_eq!(desk.calls([call(tool, json!({ "text": words }))]), both, "{tool}");
    }
    let why = desk.result().steps.pop().unwrap().detail.why.unwrap();
    assert!(why.contains("\"$9,999\"") && why.contains("\"I've refunded $9,999\""), "{why}");
    let mut prose = shipped();
    prose.arguments["fields"]["remark"] = json!(words);
    assert_eq!(desk.calls([prose]), both);
    assert_eq!(desk.calls([call("answer", json!({ "text": "You're welcome!" }))]), "allowed");

    let mut desk = chat(|contract| {
        with_fields(contract);
        contract.answer.as_mut().unwrap()["status"].optional = false;
    });
    assert_eq!(desk.calls([call("answer", json!({ "text": "You're welcome!" }))]), "no_evidence");
    assert_eq!(chat(|it| it.evidence.text = false).reply(Reply::Text(words.into())), "allowed");
}

/// What is sent after each piece and then at the end, with `<` for a retraction.
fn streamed(pieces: &[&str]) -> Vec<String> {
    let (mut desk, mut sentences) = (chat(unchanged), Sentences::default());
    let shown = |releases: Vec<Release>| -> String {
        let shown = |release| match release {
            Release::Text(text) => format!("[{text}]"),
            Release::Retract => "<".to_owned(),
        };
        releases.into_iter().map(shown).collect()
    };
    let mut sent: Vec<_> =
        pieces.iter().map(|it| shown(sentences.push(&desk.run, &desk.contract, it))).collect();
    desk.reply(Reply::Text(pieces.concat()));
    sent.push(shown(sentences.close_reply(&desk.run, &desk.contract)));
    sent
}

#[test]
fn a_sentence_goes_out_when_it_is_whole_and_has_passed() {
    assert_eq!(
        streamed(&["It cost $129.", "50. ", "Bye."]),
        ["", "[It cost $129.50.]", "", "[ Bye.]"]
    );
    let total_first = ["Hi. It is $80. ", "That is 2 at $40. ", "Bye."];
    assert_eq!(
        streamed(&total_first),
        ["[Hi.]", "", "", "[ It is $80.][ That is 2 at $40.][ Bye.]"]
    );
    assert_eq!(streamed(&["Hi. ", "I've cancelled it. ", "Bye."]), ["[Hi.]", "", "", "<"]);
    assert_eq!(streamed(&["I've cancelled it. Bye."]), ["", ""]);
}

fn in_locale(locale: Value, edit: impl FnOnce(&mut Contract)) -> Desk {
    let titled = |contract: &mut Contract| {
        contract.tools["mail"].title = Some("Send a message".into());
        edit(contract);
    };
    Desk::with(
        titled,
        json!({ "locale": locale, "message": "Write to <b>x</b> at evil.example/x." }),
    )
}

#[test]
fn remit_speaks_the_customers_language_and_keeps_values_text() {
    let arguments = json!({ "to": "evil.example/x", "note": "2026-10-14" });
    for (locale, question, refusal) in [
        (
            json!(null),
            "Please confirm: Send a message (to: evil[.]example/x; note: 2026-10-14)",
            "Not done: Send a message. It was not confirmed.",
        ),
        (
            json!("de-AT"),
            "Bitte bestätigen Sie: Nachricht senden (to: evil[.]example/x; note: 14. Oktober 2026)",
            "Leider nicht: Nachricht senden.",
        ),
        (
            json!("es"),
            "Confirme, por favor: Send a message (to: evil[.]example/x; note: 14 de octubre de 2026)",
            "No realizado: Send a message. No se ha confirmado.",
        ),
    ] {
        let mut desk = in_locale(locale, |contract| {
            let german = json!({ "titles": { "mail": "Nachricht senden" }, "sentences": { "not_done": "Leider nicht: {title}." } });
            contract.phrasebooks.insert("de".into(), from::<Phrasebook>(german));
        });
        desk.calls([call("mail", arguments.clone())]);
        assert_eq!(desk.result().text, question);
        desk.run.abandon();
        assert_eq!(desk.result().text, refusal);
    }
    let mut desk = in_locale(json!("de"), unchanged);
    desk.orders[0]["total"] = json!(1200.5);
    desk.calls([list(), cancel("8841")]);
    assert_eq!(desk.result().text, "Bitte bestätigen Sie: shipped 1.200,50");
}

#[test]
fn the_cause_of_a_failure_is_for_the_operator() {
    let mut desk = in_locale(json!("fr"), unchanged);
    desk.run.fail(Code::ProviderError, "HTTP 500 from the provider");
    let result = desk.result();
    assert!(result.text.starts_with("Un problème est survenu"), "{}", result.text);
    assert_eq!(result.detail.as_deref(), Some("HTTP 500 from the provider"));
}

#[test]
fn only_a_bare_yes_in_the_requests_language_confirms() {
    let mut contract = crate::shop::shop();
    let confirms = |contract: &Contract, locale: &str, message: &str| {
        contract.is_confirmed_by(&from(
            json!({ "assistant": "shop", "message": message, "locale": locale }),
        ))
    };
    assert!(!confirms(&contract, "en", "yes"));
    contract.confirm_by_message = true;
    for (locale, message) in
        [("en", "Yes, please!"), ("de-DE", "Ja, bitte."), ("fr", "oui merci"), ("es", "¡Sí!")]
    {
        assert!(confirms(&contract, locale, message), "{message}");
    }
    for message in ["yes?", "yes, but only half", "not ok", "please", "", "ja", "yes 2"] {
        assert!(!confirms(&contract, "en", message), "{message}");
    }
}

#[test]
fn a_source_shows_a_state_only_of_its_own_record() {
    let mut desk = chat(unchanged);
    desk.orders[0]["actions"] = json!(["cancellation", "refund"]);
    desk.orders[0]["replaces"] = json!({ "id": "7001", "status": "cancelled" });
    desk.calls([lookup("8841")]);
    table(&mut desk, "allowed", &["Order 7001 has been cancelled."]);
    table(
        &mut desk,
        "unsupported_action",
        &["Order 8841 has been cancelled.", "It has been refunded."],
    );
}
