import type { ApiResponse } from '../../model/api.ts';
import { type AnyKind, KIND_NAMES, KINDS } from '../../model/documents.ts';
import { resourceKind } from '../../model/resources.ts';
import { createToken, listTokens, revokeToken } from '../access/routes.ts';
import { attestSlice } from '../attestation/route.ts';
import { readAnchors, readEntries } from '../audit/ledger.ts';
import { compareCensus, repairSite, takeCensus } from '../audit/sites.ts';
import { readParts, redeemPart } from '../delegation/routes.ts';
import { applyDocuments, deleteDocument } from '../documents/apply.ts';
import { getDocument, listDocuments, listKinds } from '../documents/read.ts';
import { deleteUploadPart, putUploadPart } from '../documents/uploads.ts';
import { decideFunding, listFunding } from '../leases/funding.ts';
import { handOverSlice, releaseSlice, takeOverSlice } from '../leases/routes.ts';
import { readBackup } from '../operations/backup.ts';
import { checkHealth } from '../operations/health.ts';
import { restoreRecords } from '../operations/restore.ts';
import { explainSlice, redeemTicket, renewSlice } from '../placement/commands.ts';
import { cordonHosts, drainHosts, listHosts, readOccupancy, removeHost, uncordonHosts } from '../placement/hosts.ts';
import { readCalendar, readOffers } from '../placement/offers.ts';
import { changeQueue, readQueue } from '../queue/routes.ts';
import { putStatus } from '../resources/status.ts';
import { readChanges } from '../resources/watch.ts';
import { putForeign, readCloudZone } from '../runners/cloud.ts';
import { joinMachine } from '../runners/joining.ts';
import { sliceLogs } from '../runners/logs.ts';
import { checkPass, issuePass } from '../runners/passes.ts';
import { listRunners, registerRunner, retireRunner } from '../runners/registry.ts';
import { syncRunner } from '../runners/sync.ts';
import { deleteSecret, listSecrets, setSecret } from '../secrets/routes.ts';
import { giveSecrets } from '../secrets/slices.ts';
import { deleteServer, giveRequest, listQueues, listServers, putServer } from '../servers/routes.ts';
import { takeStrays } from '../servers/strays.ts';
import { listTasks, resumeTask, runTaskNow, suspendTask } from '../tasks/routes.ts';
import { listChanges, readValues } from '../templates/feed.ts';
import { listFiles } from '../templates/files.ts';
import { takeReport } from '../templates/reports.ts';
import { renderHost, setVariables } from '../templates/routes.ts';
import { listKeys, retireKey, rotateKey } from '../tickets/keys.ts';
import { importUsage, readQuotas, readShares, reportUsage } from '../usage/routes.ts';
import { type Call, checked, type OpenCall, ok } from './call.ts';

type Routes<C> = Record<string, (call: C) => Promise<ApiResponse>>;

/** These need no token. */
export const OPEN_ROUTES: Routes<OpenCall> = {
  'GET /v1/jwks': listKeys,
  'POST /v1/redeem': redeemTicket,
  'POST /v1/parts/redeem': redeemPart,
  'POST /v1/parts/status': readParts,
};

const documentRoutes = (path: string, kindOf: (call: Call) => AnyKind): Routes<Call> => ({
  [`GET /v1/${path}`]: (call) => listDocuments(call, kindOf(call)),
  [`GET /v1/${path}/:name`]: (call) => getDocument(call, kindOf(call)),
  [`DELETE /v1/${path}/:name`]: (call) => deleteDocument(call, kindOf(call)),
});

/** The only ones that a controller's token opens. */
export const CONTROLLER_ROUTES: Routes<Call> = {
  'GET /v1/whoami': async ({ principal }) => ok(principal),
  'DELETE /v1/tokens/:id': revokeToken,
  'POST /v1/changes': readChanges,
  'PUT /v1/resources/:kind/:name/status': putStatus,
};

export const ROUTES: Routes<Call> = {
  ...CONTROLLER_ROUTES,
  'POST /v1/apply': applyDocuments,
  'PUT /v1/uploads/:id/:part': putUploadPart,
  'DELETE /v1/uploads/:id/:part': deleteUploadPart,
  'POST /v1/variables/:name/set': setVariables,
  ...Object.fromEntries(KIND_NAMES.flatMap((kind) => Object.entries(documentRoutes(KINDS[kind].plural, () => kind)))),
  'GET /v1/resources': listKinds,
  ...documentRoutes('resources/:kind', ({ params }) => checked(resourceKind, params.kind, 'kind')),
  'POST /v1/slices/:name/explain': explainSlice,
  'POST /v1/slices/:name/attest': attestSlice,
  'POST /v1/slices/:name/renew': renewSlice,
  'POST /v1/slices/:name/release': releaseSlice,
  'POST /v1/slices/:name/hand-over': handOverSlice,
  'POST /v1/slices/:name/take-over': takeOverSlice,
  'POST /v1/slices/:name/logs': sliceLogs,
  'POST /v1/slices/:name/shell': issuePass,
  'GET /v1/secrets': listSecrets,
  'PUT /v1/secrets/:name': setSecret,
  'DELETE /v1/secrets/:name': deleteSecret,
  'GET /v1/funding': listFunding,
  'POST /v1/funding/:project/:name': decideFunding,
  'POST /v1/offers': readOffers,
  'POST /v1/calendar': readCalendar,
  'GET /v1/queue': readQueue,
  'POST /v1/queue/pause': (call) => changeQueue(call, 'pause'),
  'POST /v1/queue/resume': (call) => changeQueue(call, 'resume'),
  'POST /v1/queue/drain': (call) => changeQueue(call, 'drain'),
  'GET /v1/hosts': listHosts,
  'GET /v1/hosts/:address': readOccupancy,
  'DELETE /v1/hosts/:address': removeHost,
  'GET /v1/hosts/:address/render': renderHost,
  'POST /v1/join': joinMachine,
  'POST /v1/hosts/:address/cordon': cordonHosts,
  'POST /v1/hosts/:address/drain': drainHosts,
  'POST /v1/hosts/:address/uncordon': uncordonHosts,
  'POST /v1/shares': readShares,
  'POST /v1/quota': readQuotas,
  'GET /v1/usage': reportUsage,
  'POST /v1/usage': importUsage,
  'GET /v1/tokens': listTokens,
  'POST /v1/tokens': createToken,
  'GET /v1/runners': listRunners,
  'PUT /v1/runners/:id': registerRunner,
  'DELETE /v1/runners/:id': retireRunner,
  'POST /v1/runners/:id/sync': syncRunner,
  'POST /v1/runners/:id/secrets': giveSecrets,
  'POST /v1/runners/:id/passes': checkPass,
  'GET /v1/runners/:id/cloud': readCloudZone,
  'PUT /v1/runners/:id/foreign': putForeign,
  'GET /v1/runners/:id/files': listFiles,
  'POST /v1/runners/:id/changes': listChanges,
  'POST /v1/runners/:id/variables': readValues,
  'PUT /v1/runners/:id/outputs': takeReport,
  'GET /v1/runners/:id/queues': listQueues,
  'GET /v1/runners/:id/queues/:project/servers': listServers,
  'PUT /v1/runners/:id/queues/:project/servers/:server': putServer,
  'DELETE /v1/runners/:id/queues/:project/servers/:server': deleteServer,
  'POST /v1/runners/:id/requests': giveRequest,
  'PUT /v1/runners/:id/strays': takeStrays,
  'POST /v1/keys/:kid/rotate': rotateKey,
  'DELETE /v1/keys/:kid': retireKey,
  'GET /v1/tasks': listTasks,
  'POST /v1/tasks/:name/suspend': suspendTask,
  'POST /v1/tasks/:name/resume': resumeTask,
  'POST /v1/tasks/:name/run': runTaskNow,
  'GET /v1/audit/anchors': readAnchors,
  'GET /v1/audit/entries': readEntries,
  'POST /v1/audit/census': takeCensus,
  'GET /v1/audit/census/:id': compareCensus,
  'POST /v1/audit/repair': repairSite,
  'GET /v1/health': checkHealth,
  'GET /v1/backup': readBackup,
  'POST /v1/restore': restoreRecords,
};
