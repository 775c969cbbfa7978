// What `import … from 'fairslice'` gives.

export type { Explanation, SliceStatus, Stored, StoredResource } from '../model/api.ts';
export type { Changes, ResourceChange } from '../model/controllers.ts';
export type { Holder, PartStatus, PrivateJwk, PublicJwk } from '../model/delegation.ts';
export type { Document } from '../model/documents.ts';
export type { Calendar, CalendarQuery, Offer, Offers, OffersQuery } from '../model/offers.ts';
export type { Grant, TicketRequest } from './brokers.ts';
export { Client } from './client.ts';
export { ApiError, Unreachable } from './connection.ts';
export { type ControllerOptions, type Outcome, runController, type Step } from './controller.ts';
export { newKey, publicOf, readTicket, splitTicket, thumbprintOf } from './delegation.ts';
export { httpTransport, type Transport } from './transport.ts';
