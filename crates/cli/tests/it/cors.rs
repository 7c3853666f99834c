//! Which web pages may call `remit serve`.

use reqwest::{Client, Method, RequestBuilder};
use serde_json::json;

use crate::common::Folder;
use crate::served::Served;

const SHOP: &str = "https://shop.example.com";
const KEY: &str = "a-service-key-for-tests";

/// The status, and the origin that may read the reply.
async fn from(origin: &str, request: RequestBuilder) -> (u16, Option<String>) {
    let response = request.header("origin", origin).send().await.unwrap();
    let allowed = response.headers().get("access-control-allow-origin");
    (response.status().as_u16(), allowed.map(|it| it.to_str().unwrap().to_owned()))
}

#[tokio::test]
async fn only_a_listed_origin_may_read_replies_and_it_still_needs_a_credential() {
    let folder = Folder::example("support");
    let options = ["--no-model", "--console", "--cors-origin", "HTTPS://Shop.example.com:443/"];
    let server = Served::start(&folder, &options, &[("REMIT_SERVICE_KEY", KEY)]);
    let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let preflight = |path: &str| {
        let request = client.request(Method::OPTIONS, format!("{}{path}", server.url));
        request.header("access-control-request-headers", "authorization")
    };
    let allowed = preflight("/v1/runs").header("origin", SHOP).send().await.unwrap();
    assert_eq!(allowed.status(), 204);
    assert_eq!(allowed.headers()["access-control-allow-headers"], "authorization");
    assert_eq!(allowed.headers()["vary"], "origin");

    let run = || server.post("/v1/runs", &json!({ "assistant": "support", "message": "Hello" }));
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    let mcp = || server.post("/mcp/support", &ping).bearer_auth(KEY);
    assert_eq!(from(SHOP, run().bearer_auth(KEY)).await, (200, Some(SHOP.into())));
    assert_eq!(from(SHOP, run()).await, (401, Some(SHOP.into())));
    assert_eq!(from(SHOP, mcp()).await, (200, Some(SHOP.into())));
    assert_eq!(from(SHOP, preflight("/console/")).await.1, None);
    assert_eq!(from(SHOP, server.get("/metrics")).await.1, None);
    for other in ["http://shop.example.com", "https://shop.example.com.example.org", "null"] {
        assert_eq!(from(other, preflight("/v1/runs")).await, (405, None));
        assert_eq!(from(other, mcp()).await, (403, None));
    }
}

#[tokio::test]
async fn with_no_authentication_only_a_page_on_loopback_can_be_listed() {
    let folder = Folder::example("support");
    let serve =
        |origin| folder.remit(&["serve", "--no-model", "--port", "0", "--cors-origin", origin]);
    serve(SHOP).exits(2).warns("no authentication is set up");
    serve("*").exits(2).warns("no `*`");
    serve("shop.example.com").exits(2).warns("such as https://");
    serve("https://shop.example.com/chat").exits(2).warns("no path");

    let page = "http://localhost:3000";
    let server = Served::start(&folder, &["--no-model", "--cors-origin", page], &[]);
    assert_eq!(from(page, server.get("/healthz")).await, (200, Some(page.into())));
    assert_eq!(from("http://localhost:3001", server.get("/healthz")).await, (403, None));
}
