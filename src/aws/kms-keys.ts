import { createHash, createPublicKey } from 'node:crypto';
import { GetPublicKeyCommand, type KMSClient, SignCommand } from '@aws-sdk/client-kms';
import { derToJose } from 'ecdsa-sig-formatter';
import type { Keys } from '../control/ports.ts';
import { publish, signClaims, type Verified, verifierFor } from '../core/tickets/jws.ts';
import { MINUTE } from '../model/quantity.ts';
import { must } from '../model/records.ts';
import { type PublicKey, TICKET_ALGORITHM, TICKET_TYPE } from '../model/tickets.ts';

/** P-256 keys that never leave KMS. The first signs, and all are published. */
export class KmsKeys implements Keys {
  readonly #keys = new Map<string, PublicKey>();
  #readAt = 0;

  constructor(
    private readonly client: KMSClient,
    /** Separated by commas. */
    private readonly keyIds: () => string,
  ) {}

  async sign(claims: object, type = TICKET_TYPE): Promise<string> {
    const KeyId = must(this.keyIds().split(',')[0], 'signing key');
    return signClaims(claims, type, (await this.#publicKey(KeyId)).kid, async (data) => {
      // KMS takes 4 KB of message at most, so it is given the digest.
      const Message = createHash('sha256').update(data).digest();
      const { Signature } = await this.client.send(
        new SignCommand({ KeyId, Message, MessageType: 'DIGEST', SigningAlgorithm: 'ECDSA_SHA_256' }),
      );
      return Buffer.from(derToJose(Buffer.from(must(Signature, 'signature')), TICKET_ALGORITHM), 'base64url');
    });
  }

  async verify(jws: string): Promise<Verified> {
    return verifierFor(await this.published())(jws);
  }

  async published(): Promise<PublicKey[]> {
    // Read again now and then, so that `doctor` notices a key that has been disabled.
    if (Date.now() > this.#readAt + MINUTE) this.#keys.clear();
    return Promise.all(
      this.keyIds()
        .split(',')
        .map((id) => this.#publicKey(id)),
    );
  }

  async #publicKey(KeyId: string): Promise<PublicKey> {
    const known = this.#keys.get(KeyId);
    if (known) return known;
    const { PublicKey: der } = await this.client.send(new GetPublicKeyCommand({ KeyId }));
    const spki = createPublicKey({ key: Buffer.from(must(der, 'public key')), format: 'der', type: 'spki' });
    const key = await publish(spki.export({ format: 'jwk' }));
    this.#keys.set(KeyId, key);
    this.#readAt = Date.now();
    return key;
  }
}
