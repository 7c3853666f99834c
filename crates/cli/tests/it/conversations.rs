//! The route with which a chat page reloads.

use serde_json::{Value, json};

use crate::till::{Till, approval, person};

const PATH: &str = "/v1/conversations/refunds/a%2Fb";

fn texts(chat: &Value) -> Vec<String> {
    let line =
        |it: &Value| format!("{}: {}", it["role"].as_str().unwrap(), it["text"].as_str().unwrap());
    chat["messages"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn it_gives_what_the_user_wrote_and_was_shown_and_what_waits() {
    let till = Till::new("approvers: [manager]");
    till.folder.edit("assistants/refunds.yaml", "limits:", "confirm_by_message: true\nlimits:");
    let (server, ann) = (till.serve(), person("ann", &[]));
    assert_eq!(server.get_as(&ann, PATH).await.0, 404);

    let mut seen = Vec::new();
    let mut results = Vec::new();
    // A pause that opens the conversation, a yes, a pause that is dropped, and one for a manager.
    for message in ["Refund 20.", "yes", "Refund 30.", "Hello.", "Refund 500.", "yes", "Hello."] {
        let result = server.say(&ann, Some("a/b"), message).await;
        seen.extend([
            format!("user: {message}"),
            format!("assistant: {}", result["text"].as_str().unwrap()),
        ]);
        let (_, chat) = server.get_as(&ann, PATH).await;
        assert_eq!(texts(&chat), seen);
        if result["confirmation"]["approvers"].is_null() {
            assert_eq!(chat["confirmation"], result["confirmation"]);
        }
        results.push(result);
    }
    let paused = &results[5];
    assert_eq!(server.get_as(&ann, PATH).await.1["waiting"], json!([paused["confirmation"]]));

    server.answer(paused, &person("max", &["manager"]), approval()).await;
    seen.push("assistant: Done.".to_owned());
    let (_, chat) = server.get_as(&ann, PATH).await;
    assert_eq!((texts(&chat), &chat["waiting"]), (seen.clone(), &json!([])));
    server.say(&ann, Some("a/b"), "Hello.").await;
    seen.extend(["user: Hello.", "assistant: Hello to you."].map(str::to_owned));
    assert_eq!(texts(&server.get_as(&ann, PATH).await.1), seen);

    for other in [person("max", &["manager"]), json!({ "id": "ann", "tenant": "south" }), json!({})]
    {
        assert_eq!(server.get_as(&other, PATH).await.0, 404);
    }
}
