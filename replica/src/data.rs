//! Answers other nodes' reads and writes.

use std::sync::Arc;

use bytes::Bytes;
use quoit_model::{Epoch, NodeId};
use quoit_transport::{Handler, Responder};

use crate::Replica;
use crate::message::{Purpose, Refusal, Reply, Request};

pub struct DataHandler(pub Arc<Replica>);

impl Handler for DataHandler {
    fn handle(&self, _: NodeId, request: Bytes, respond: Responder) {
        let refuse =
            |respond, cause: String| Reply::Refused(Refusal::Failed(cause)).encode(respond);
        match Request::decode(&request) {
            Ok((epoch, request)) if epoch <= self.0.metadata.state().epoch => {
                serve(&self.0, epoch, request, respond)
            }
            Ok((epoch, request)) => {
                let replica = self.0.clone();
                self.0.platform.spawn(async move {
                    match replica.metadata.catch_up(epoch).await {
                        Ok(()) => serve(&replica, epoch, request, respond),
                        Err(error) => refuse(respond, error.to_string()),
                    }
                });
            }
            Err(cause) => refuse(respond, format!("it cannot read the request: {cause}")),
        }
    }
}

fn serve(replica: &Arc<Replica>, epoch: Epoch, request: Request, respond: Responder) {
    let send = |reply: Reply| reply.encode(respond);
    let is_for_client =
        matches!(request, Request::Read(..) | Request::Write(_, Purpose::Client { .. }));
    if is_for_client && let Err(refusal) = replica.check_epoch(epoch) {
        return send(Reply::Refused(refusal));
    }
    match request {
        Request::Write(mutation, purpose) => replica.write(&mutation, purpose, send),
        Request::Read(request, detail) => match replica.read_from_memory(&request, detail) {
            Some(reply) => send(reply),
            None => replica.read_from_disk(request, detail, send),
        },
    }
}
