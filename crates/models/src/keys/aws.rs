//! Reads a secret from AWS Secrets Manager.

use aws_config::{BehaviorVersion, Region};
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::config::Credentials;
use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use serde_json::Value;

use super::{SecretError, member};
use crate::Environment;
use crate::error::root_cause;

/// The text of the secret's current version.
pub(super) async fn read(name: &str, environment: &Environment) -> Result<String, SecretError> {
    let request = client(name, environment).await.get_secret_value().secret_id(name);
    let secret = request.send().await.map_err(|error| match error.code() {
        Some("ResourceNotFoundException") => {
            SecretError::Store("Secrets Manager has no such secret")
        }
        Some(code) => SecretError::AwsAnswered(code.into()),
        None => SecretError::AwsUnreachable(root_cause(&error)),
    })?;
    let binary = || String::from_utf8(secret.secret_binary?.into_inner()).ok();
    secret.secret_string.or_else(binary).ok_or(SecretError::Store("it is not text"))
}

/// The key within a secret, which the AWS console stores as a JSON object.
pub(super) fn pick(text: String, field: Option<&str>) -> Result<String, SecretError> {
    let json: Value = serde_json::from_str(&text).unwrap_or_default();
    match (field, json.as_object().map(|fields| fields.keys().collect::<Vec<_>>()).as_deref()) {
        (Some(field), _) => member(&json, field),
        (None, None) => Ok(text),
        (None, Some([only])) => member(&json, only),
        (None, Some(_)) => {
            Err(SecretError::Store("it has several fields, so name one, as in `aws:NAME#FIELD`"))
        }
    }
}

/// What `environment` states comes first. The SDK finds the rest: profiles, roles and metadata.
async fn client(name: &str, environment: &Environment) -> Client {
    let first = |names: [&str; 2]| names.into_iter().find_map(|name| environment.var(name));
    let mut loader = aws_config::defaults(BehaviorVersion::latest());
    let region_of_arn = name.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
    if let Some(region) = region_of_arn.or_else(|| first(["AWS_REGION", "AWS_DEFAULT_REGION"])) {
        loader = loader.region(Region::new(region.to_owned()));
    }
    if let Some(url) = first(["AWS_ENDPOINT_URL_SECRETS_MANAGER", "AWS_ENDPOINT_URL"]) {
        loader = loader.endpoint_url(url);
    }
    if let Some(id) = environment.var("AWS_ACCESS_KEY_ID")
        && let Some(key) = environment.var("AWS_SECRET_ACCESS_KEY")
    {
        let token = environment.var("AWS_SESSION_TOKEN").map(str::to_owned);
        loader = loader.credentials_provider(Credentials::new(id, key, token, None, "environment"));
    }
    Client::new(&loader.load().await)
}
