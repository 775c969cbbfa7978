import { createHash, createPublicKey } from 'node:crypto';
import { GetPublicKeyCommand, type KMSClient, SignCommand } from '@aws-sdk/client-kms';
import { derToJose } from 'ecdsa-sig-formatter';
import type { Keys } from '../control/ports.ts';
import { publish, signClaims, type Verified, verifierFor } from '../core/tickets/jws.ts';
import { MINUTE } from '../model/quantity.ts';
import { must } from '../model/records.ts';
import { type PublicKey, TICKET_ALGORITHM, TICKET_TYPE } from '../model/tickets.ts';

/** Signs with a P-256 key that never leaves KMS. */
export class KmsKeys implements Keys {
  #key: PublicKey | undefined;
  #readAt = 0;

  constructor(
    private readonly client: KMSClient,
    private readonly keyId: () => string,
  ) {}

  async sign(claims: object, type = TICKET_TYPE): Promise<string> {
    return signClaims(claims, type, (await this.#publicKey()).kid, async (data) => {
      // KMS takes 4 KB of message at most, so it is given the digest.
      const Message = createHash('sha256').update(data).digest();
      const { Signature } = await this.client.send(
        new SignCommand({ KeyId: this.keyId(), Message, MessageType: 'DIGEST', SigningAlgorithm: 'ECDSA_SHA_256' }),
      );
      return Buffer.from(derToJose(Buffer.from(must(Signature, 'signature')), TICKET_ALGORITHM), 'base64url');
    });
  }

  async verify(jws: string): Promise<Verified> {
    return verifierFor(await this.published())(jws);
  }

  async published(): Promise<PublicKey[]> {
    // Read again now and then, so that `doctor` notices a key that has been disabled.
    if (Date.now() > this.#readAt + MINUTE) this.#key = undefined;
    return [await this.#publicKey()];
  }

  async #publicKey(): Promise<PublicKey> {
    if (this.#key) return this.#key;
    const { PublicKey: der } = await this.client.send(new GetPublicKeyCommand({ KeyId: this.keyId() }));
    this.#key = await publish(
      createPublicKey({ key: Buffer.from(must(der, 'public key')), format: 'der', type: 'spki' }).export({
        format: 'jwk',
      }),
    );
    this.#readAt = Date.now();
    return this.#key;
  }
}
