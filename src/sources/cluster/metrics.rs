//! Reads which deprecated APIs the server has been asked for.

use http::StatusCode;

use super::api::ApiClient;
use crate::error::Error;
use crate::model::cluster::api_calls;
use crate::model::k8s::object::Object;
use crate::model::k8s::resources::{ListFailure, ListFailureCause, METRICS};
use crate::sources::inventory::InputInventory;
use crate::sources::snapshot::SnapshotWriter;

pub(super) async fn gather(
    api: &ApiClient,
    inventory: &mut InputInventory,
    recording: Option<&SnapshotWriter>,
) -> Result<(), Error> {
    let cause = match api.get("/metrics").await {
        Ok(text) => {
            let object = api_calls::deprecated_requests(&String::from_utf8_lossy(&text));
            if let Some(mut file) = recording.map(|recording| recording.start(METRICS)).transpose()? {
                file.add(&object.to_string())?;
                file.keep()?;
            }
            inventory.add_object(Object::new(object, None));
            return Ok(());
        }
        Err(fault) if fault.is(StatusCode::NOT_FOUND) => return Ok(()),
        Err(fault) if fault.is(StatusCode::FORBIDDEN) => ListFailureCause::Forbidden,
        Err(fault) => ListFailureCause::Error(fault.survivable()?),
    };
    inventory.unlisted.push(ListFailure { resource: METRICS.into(), group: String::new(), cause });
    Ok(())
}
