//! Where keys come from, how they rotate, and where they never go.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use remitrun_models::*;
use serde_json::json;

use crate::server::{PLENTY, Server, ask, hello, response, user};

/// A provider that takes one key, which can be changed.
struct Lock {
    server: Server,
    key: Arc<Mutex<&'static str>>,
}

impl Lock {
    async fn start() -> Self {
        let key = Arc::new(Mutex::new("sk-first"));
        let wanted = key.clone();
        let server = Server::start(move |seen| match seen.header("x-api-key") {
            Some(given) if given == *wanted.lock().unwrap() => response(200, hello()),
            _ => response(401, json!({ "error": { "message": "Incorrect key: sk-fi***st" } })),
        });
        Self { server: server.await, key }
    }

    fn provider(&self, secret: &str) -> Provider {
        let mut provider = self.server.provider(Api::AnthropicMessages);
        provider.key.env = Some("MODEL_KEY".into());
        provider.key.secret = Some(Secret::parse(secret, Path::new("")).unwrap());
        provider
    }

    fn keys_seen(&self) -> Vec<String> {
        self.server.seen().iter().map(|seen| seen.header("x-api-key").unwrap().to_owned()).collect()
    }

    /// The cached key serves until it is refused, the new one then, and a refused new one is final.
    async fn check_rotation(
        &self,
        secret: &str,
        environment: &Environment,
        store_second: impl AsyncFnOnce(),
    ) {
        let model = LiveModel::new(&self.provider(secret), "m", environment).unwrap();
        insist(&model).await.unwrap();
        store_second().await;
        insist(&model).await.unwrap();
        *self.key.lock().unwrap() = "sk-second";
        insist(&model).await.unwrap();
        *self.key.lock().unwrap() = "sk-third";
        let error = insist(&model).await.unwrap_err();
        assert_eq!(
            (error.kind, error.to_string().as_str()),
            (ErrorKind::Unauthorized, "the provider answered 401")
        );
        assert_eq!(
            self.keys_seen(),
            ["sk-first", "sk-first", "sk-first", "sk-second", "sk-second"]
        );
    }
}

/// Sends as a driver does, less the waits.
async fn insist(model: &LiveModel) -> Result<Reply, ModelError> {
    let prepared = model.prepare(&Prompt::new("", &[], &[user("hi")], 9));
    let mut attempt = 1;
    loop {
        match model.send(&prepared, PLENTY).await {
            Err(error) if error.retry_after(attempt).is_some() => attempt += 1,
            outcome => return outcome,
        }
    }
}

async fn vault() -> (Lock, Environment) {
    let key = Arc::new(Mutex::new("sk-first"));
    let stored = key.clone();
    let server = Server::start(move |seen| {
        match (seen.header("x-vault-token"), seen.header("x-vault-namespace"), seen.uri.path()) {
            (Some("hvs.token"), Some("team"), "/v1/secret/data/models") => {
                response(200, json!({ "data": { "data": { "key": *stored.lock().unwrap() } } }))
            }
            (Some("hvs.token"), ..) => response(404, json!({ "errors": [] })),
            _ => response(403, json!({ "errors": ["permission denied"] })),
        }
    })
    .await;
    let vars = [
        ("VAULT_ADDR", server.url.as_str()),
        ("VAULT_TOKEN", "hvs.token"),
        ("VAULT_NAMESPACE", "team"),
    ];
    let environment = Environment::from_vars(vars);
    (Lock { server, key }, environment)
}

#[tokio::test]
async fn a_key_in_a_file_rotates() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}sk-first\r\n").unwrap();
    let store_second = async || std::fs::write(&file, "sk-second\n").unwrap();
    let secret = format!("file:{}", file.path().display());
    Lock::start().await.check_rotation(&secret, &Environment::default(), store_second).await;
}

#[tokio::test]
async fn a_key_in_vault_rotates() {
    let (vault, environment) = vault().await;
    let store_second = async || *vault.key.lock().unwrap() = "sk-second";
    Lock::start().await.check_rotation("vault:secret/models#key", &environment, store_second).await;
    assert_eq!(vault.server.seen().len(), 3);
}

#[cfg(feature = "aws")]
#[tokio::test]
#[ignore = "needs an emulator of Secrets Manager, at REMIT_TEST_MOTO"]
async fn a_key_in_secrets_manager_rotates() {
    let moto = remitrun_testkit::provided("REMIT_TEST_MOTO");
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let store = async |action: &str, name: &str, text: &str| {
        let request = client
            .post(&moto)
            .header("x-amz-target", format!("secretsmanager.{action}"))
            .header("content-type", "application/x-amz-json-1.1")
            .header("authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/secretsmanager/aws4_request, SignedHeaders=host, Signature=0")
            .body(json!({ "Name": name, "SecretId": name, "SecretString": text }).to_string());
        request.send().await.unwrap().error_for_status().unwrap();
    };
    // With the region and the credentials stated, the SDK has nothing to ask a metadata service.
    let environment = Environment::from_vars([
        ("AWS_ENDPOINT_URL", moto.as_str()),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("REMIT_DEPLOYED", "1"),
    ]);
    for (field, form) in [("", "KEY"), ("", r#"{"a":"KEY"}"#), ("#b", r#"{"a":"x","b":"KEY"}"#)] {
        let name = format!("models/{}", fastrand::u64(..));
        store("CreateSecret", &name, &form.replace("KEY", "sk-first")).await;
        let store_second =
            async || store("PutSecretValue", &name, &form.replace("KEY", "sk-second")).await;
        Lock::start()
            .await
            .check_rotation(&format!("aws:{name}{field}"), &environment, store_second)
            .await;
    }
    let model =
        LiveModel::new(&Lock::start().await.provider("aws:absent"), "m", &environment).unwrap();
    let error = insist(&model).await.unwrap_err().to_string();
    assert_eq!(error, "cannot read the secret `aws:absent`: Secrets Manager has no such secret");
}

#[tokio::test]
async fn many_callers_share_one_fetch_and_one_more_after_a_401() {
    let ((vault, environment), lock) = (vault().await, Lock::start().await);
    let provider = lock.provider("vault:secret/models#key");
    let models: Vec<_> =
        (0..40).map(|_| LiveModel::new(&provider, "m", &environment).unwrap()).collect();
    for (key, fetches) in [("sk-first", 1), ("sk-second", 2)] {
        (*vault.key.lock().unwrap(), *lock.key.lock().unwrap()) = (key, key);
        assert!(join_all(models.iter().map(insist)).await.iter().all(Result::is_ok));
        assert_eq!(vault.server.seen().len(), fetches);
    }
}

#[tokio::test]
async fn a_key_is_fetched_again_after_its_ttl() {
    let ((vault, environment), lock) = (vault().await, Lock::start().await);
    let mut provider = lock.provider("vault:secret/data/models#key");
    provider.key.ttl = Duration::from_millis(10);
    let model = LiveModel::new(&provider, "m", &environment).unwrap();
    insist(&model).await.unwrap();
    tokio::time::sleep(Duration::from_millis(20)).await;
    insist(&model).await.unwrap();
    assert_eq!(vault.server.seen().len(), 2);
}

#[tokio::test]
async fn a_failed_fetch_is_shared_by_those_who_waited_and_sends_nothing() {
    let ((vault, environment), lock) = (vault().await, Lock::start().await);
    for (secret, token, why) in [
        ("vault:secret/absent#key", "hvs.token", "Vault has no such secret, or it was deleted"),
        ("vault:secret/models#other", "hvs.token", "it has no text field `other`"),
        ("vault:secret/models#key", "hvs.wrong", "Vault denies this token access"),
    ] {
        let model = LiveModel::new(
            &lock.provider(secret),
            "m",
            &environment.clone().with("VAULT_TOKEN", token),
        )
        .unwrap();
        for outcome in join_all((0..5).map(|_| insist(&model))).await {
            assert_eq!(
                outcome.unwrap_err().to_string(),
                format!("cannot read the secret `{secret}`: {why}")
            );
        }
    }
    assert_eq!((vault.server.seen().len(), lock.server.seen().len()), (3, 0));
}

#[tokio::test]
async fn no_live_model_is_built_in_stub_mode_or_without_an_allowed_source() {
    let ((vault, environment), lock) = (vault().await, Lock::start().await);
    let with_secret = lock.provider("vault:secret/models#key");
    let mut without = with_secret.clone();
    without.key.secret = None;
    let keyless = lock.server.provider(Api::OpenaiChat);
    let (key, stub, pod) =
        (("MODEL_KEY", "sk-first"), ("REMIT_STUB", "1"), ("KUBERNETES_SERVICE_HOST", "here"));
    let (stub_mode, no_credential) = (Some(ErrorKind::StubMode), Some(ErrorKind::NoCredential));
    for (provider, vars, wanted) in [
        (&with_secret, &[key, stub, ("REMIT_LIVE", "1")][..], stub_mode),
        (&keyless, &[stub], stub_mode),
        (&without, &[], no_credential),
        (&without, &[("MODEL_KEY", " ")], no_credential),
        (&without, &[("MODEL_KEY", "sk-first\nsk-first")], no_credential),
        (&without, &[key, pod], no_credential),
        (&with_secret, &[key, ("REMIT_DEPLOYED", "1")], no_credential),
        (&without, &[key, pod, ("REMIT_DEPLOYED", "0")], None),
        (&with_secret, &[pod], None),
        (&keyless, &[pod], None),
    ] {
        let environment =
            vars.iter().fold(environment.clone(), |all, (name, value)| all.with(*name, *value));
        let built = LiveModel::new(provider, "m", &environment);
        assert!(!format!("{built:?} {environment:?}").contains("sk-first"));
        assert_eq!(built.err().map(|error| error.kind), wanted, "{vars:?}");
        assert_eq!(provider.credential(&environment).is_err(), wanted == no_credential);
    }
    assert_eq!((vault.server.seen().len(), lock.server.seen().len()), (0, 0));
}

#[tokio::test]
async fn a_key_that_the_provider_repeats_is_hidden() {
    let server = Server::start(|seen| {
        response(400, format!("bad\n{} {}", seen.uri, seen.header("authorization").unwrap()))
    })
    .await;
    let mut provider = Provider::new(
        "local",
        Api::OpenaiChat,
        format!("{}/v1/?key=in%2Bquery", server.url).parse().unwrap(),
    );
    provider.key.env = Some("MODEL_KEY".into());
    provider.key.secret = Some(Secret::parse("file:absent", Path::new("")).unwrap());
    let model =
        LiveModel::new(&provider, "m", &Environment::from_vars([("MODEL_KEY", "sk-first")]))
            .unwrap();
    let error = ask(&model, &[user("hi")]).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "the provider answered 400: bad /v1/chat/completions?key=[hidden] Bearer [hidden]"
    );
}

#[tokio::test]
async fn a_part_of_a_key_is_hidden_too() {
    let server = Server::start(|_| response(403, "clé sk-0123456*** or …89abcdef is barred")).await;
    let mut provider = Provider::new("local", Api::OpenaiChat, server.url.parse().unwrap());
    provider.key.env = Some("MODEL_KEY".into());
    let environment = Environment::from_vars([("MODEL_KEY", "sk-0123456789abcdef")]);
    let model = LiveModel::new(&provider, "m", &environment).unwrap();
    let error = ask(&model, &[user("hi")]).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "the provider answered 403: clé [hidden]*** or …[hidden] is barred"
    );
}
