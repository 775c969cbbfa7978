import type { Key } from '../control/ports.ts';
import { type Packed, type Packer, pack, unpack } from '../control/storage/packed.ts';
import { EC2_FUNCTION } from '../model/ec2.ts';
import { type Identity, idOf, type Journal, type JournalBatch, type Lease } from '../runner/journal.ts';

interface Contents {
  identity?: Identity;
  leases: Lease[];
}

interface JournalItem extends Key {
  /** The invocation that took it last, and until when no other may. */
  holder?: string;
  heldUntil?: number;
  revision?: number;
  contents?: Packed;
}

/**
 * A runner's journal in DynamoDB. It is one item with its own lock, so a batch is one write, and an invocation that has
 * lost the lock can record nothing, and therefore start nothing.
 */
export class StoredJournal implements Journal {
  readonly #key: Key;
  #holder: string | undefined;
  #revision = 0;
  #contents: Contents = { leases: [] };

  constructor(
    private readonly services: Packer,
    pool: string,
  ) {
    this.#key = { pk: `${EC2_FUNCTION.journalPrefix}${pool}`, sk: 'journal' };
  }

  /** Takes the lock, unless another invocation has it. It is `unchanged` if none has had it since this object did. */
  async take(heldUntil: number): Promise<'held' | 'unchanged' | 'changed'> {
    const { store, clock, randomId } = this.services;
    const item = await store.get<JournalItem>('runners', this.#key);
    if ((item?.heldUntil ?? 0) > clock.now()) return 'held';
    const holder = randomId();
    const unmoved = { holder: item?.holder, revision: item?.revision };
    if (!(await store.update<JournalItem>('runners', this.#key, { holder, heldUntil }, unmoved))) return 'held';
    if (item && item.holder === this.#holder) {
      this.#holder = holder;
      return 'unchanged';
    }
    this.#contents = item?.contents ? await unpack(store, item.contents) : { leases: [] };
    this.#revision = item?.revision ?? 0;
    this.#holder = holder;
    return 'changed';
  }

  async release(): Promise<void> {
    await this.services.store.update<JournalItem>('runners', this.#key, { heldUntil: 0 }, { holder: this.#holder });
  }

  async read(): Promise<Contents> {
    return this.#contents;
  }

  write({ identity = this.#contents.identity, put = [], remove = [] }: JournalBatch): Promise<void> {
    const leases = new Map([...this.#contents.leases, ...put].map((lease) => [idOf(lease), lease]));
    for (const lease of remove) leases.delete(idOf(lease));
    return this.#save({ identity, leases: [...leases.values()] });
  }

  clear(): Promise<void> {
    return this.#save({ leases: [] });
  }

  async #save(contents: Contents): Promise<void> {
    // A write that timed out may yet land, and must not undo a later one.
    const revision = ++this.#revision;
    const mayWrite = { holder: this.#holder, revision: { below: revision } };
    const changes = { revision, contents: await pack(this.services, contents, { table: 'runners', ...this.#key }) };
    if (!(await this.services.store.update<JournalItem>('runners', this.#key, changes, mayWrite)))
      throw new Error('another invocation may have taken the journal');
    this.#contents = contents;
  }
}
