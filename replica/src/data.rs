//! Answers other nodes' reads and writes.

use std::sync::Arc;

use bytes::Bytes;
use quoit_model::{Epoch, NodeId};
use quoit_transport::{Handler, Responder};

use crate::message::{Purpose, Reply, Request};
use crate::{Refusal, Replica};

pub struct DataHandler(pub Arc<Replica>);

impl Handler for DataHandler {
    fn handle(&self, _: NodeId, request: Bytes, respond: Responder) {
        let send = |reply: Reply| reply.encode(respond);
        match Request::decode(&request) {
            Ok((epoch, request)) => self.0.at_epoch(epoch, move |replica| match replica {
                Ok(replica) => serve(replica, epoch, request, send),
                Err(refusal) => send(Reply::Refused(refusal)),
            }),
            Err(cause) => send(Reply::Refused(Refusal::unreadable(cause))),
        }
    }
}

fn serve(
    replica: &Arc<Replica>,
    epoch: Epoch,
    request: Request,
    send: impl FnOnce(Reply) + Send + 'static,
) {
    let is_for_client =
        matches!(request, Request::Read(..) | Request::Write(_, Purpose::Client { .. }));
    if is_for_client && let Err(refusal) = replica.check_epoch(epoch) {
        return send(Reply::Refused(refusal));
    }
    match request {
        Request::Write(mutation, purpose) => {
            replica.write_as_planned(epoch, &mutation, purpose, send)
        }
        Request::Read(request, detail) => {
            match replica.read_from_memory_as_planned(epoch, &request, detail) {
                Some(reply) => send(reply),
                None => replica.read_from_disk_as_planned(epoch, request, detail, send),
            }
        }
    }
}
