import type { MailError } from '../../../../nodes/mail/errors';
import { firstPublication } from '../../../../nodes/mail/trigger/ledger/publication';
import type { Delivery, DeliveryResult } from '../../../../nodes/mail/trigger/ports';
import type { TriggerSettings } from '../../../../nodes/mail/trigger/triggerSettings';
import { Watcher } from '../../../../nodes/mail/trigger/Watcher';
import { MemoryRowStore } from '../../../support/MemoryRowStore';
import { ModelServer, nameOf, type ServerKind } from './ModelServer';
import { VirtualClock } from './VirtualClock';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

const defaults: TriggerSettings = {
	pollIntervalMs: MINUTE,
	startFrom: 'now',
	filter: {},
	charset: { encoding: 'auto', preferMessageEncoding: true },
	maxMessageBytes: 1_000_000,
	deleteUnreadable: false,
	batchSize: 1,
	concurrency: 1,
	flushLatencyMs: 0,
	maxPerInterval: Infinity,
	maxAttempts: 3,
	retryDelayMs: MINUTE,
};

const never = new Promise<never>(() => {});

interface Execution {
	names: string[];
	attempts: number[];
	at: number;
	downloadsBefore: number;
	status?: DeliveryResult['status'];
}

/**
 * A server, a database and a workflow around the real loop. A mail's name decides its fate: `bad`
 * always fails, `flaky` fails at first, `wait` waits, and `unreadable` is that.
 */
export class World {
	readonly clock = new VirtualClock();
	readonly store = new MemoryRowStore();
	readonly server: ModelServer;
	readonly executions: Execution[] = [];
	readonly reports: MailError[] = [];
	/** Each call to the outside is two steps: one before its effect and one after. */
	steps = 0;
	crashAt: number[] = [];
	crashes = 0;
	executionMs = 100;
	watcher!: Watcher;
	private life = { over: false };
	private loop = Promise.resolve();
	private settings = defaults;

	constructor(kind: ServerKind) {
		this.server = new ModelServer(kind, this.clock);
	}

	get succeeded() {
		return this.executions
			.filter(({ status }) => status === 'success')
			.flatMap(({ names }) => names);
	}

	get reportCodes() {
		return this.reports.map(({ code }) => code);
	}

	async publish(settings: Partial<TriggerSettings> = {}) {
		this.settings = { ...defaults, ...settings };
		const place = { accountKey: 'account', folder: 'INBOX' };
		let { isNow } = await firstPublication(this.store, place, this.clock);
		this.start(() => isNow);
		await this.clock.advance(0);
		isNow = false;
	}

	async stop() {
		this.watcher.stop();
		await this.clock.advance(this.executionMs);
		await this.loop;
	}

	private start(isFirstPublishing: () => boolean) {
		const life = (this.life = { over: false });
		const ports = {
			clock: this.clock,
			store: this.mortal(this.store),
			handOff: this.mortal({ maxBatchBytes: 1_000_000, deliver: this.execute }),
			openMailbox: async () =>
				life.over
					? await never
					: this.mortal(this.server.open(), ['abort', 'fetch', 'fetchHeaders']),
			report: (error: MailError) => void (life.over || this.reports.push(error)),
			warn: () => {},
		};
		const options = { folder: 'INBOX', isFirstPublishing, onFirstResult: () => {} };
		this.watcher = new Watcher(this.settings, ports, options);
		this.loop = this.watcher.run();
	}

	/** Once the process has crashed, its calls have no effect and never return. */
	private mortal<T extends object>(target: T, synchronous: string[] = []): T {
		const { life } = this;
		const step = async () => {
			if (!life.over && this.crashAt.includes(++this.steps)) {
				life.over = true;
				this.crashes++;
				this.watcher.stop();
				void this.clock.sleep(5 * SECOND).then(() => this.start(() => false));
			}
			if (life.over) await never;
		};
		return new Proxy(target, {
			get: (_, key: string) => {
				const member = target[key];
				if (typeof member !== 'function' || synchronous.includes(key)) return member;
				return async (...args) => {
					await step();
					const result = await member.apply(target, args);
					await step();
					return result;
				};
			},
		});
	}

	private execute = async (
		batch: Delivery[],
		earlierSettled: Promise<unknown>,
	): Promise<DeliveryResult> => {
		await earlierSettled;
		const names = batch.map(({ mail }) => nameOf(mail.bytes));
		const attempts = batch.map(({ attempt }) => attempt);
		const execution: Execution = {
			names,
			attempts,
			at: this.clock.now(),
			downloadsBefore: this.server.downloads,
		};
		this.executions.push(execution);
		await this.clock.sleep(this.executionMs * (names[0].includes('slow') ? 5 : 1));
		const fails = names.some(
			(name, index) => name.startsWith('bad') || (name.startsWith('flaky') && attempts[index] < 2),
		);
		const waits = names.some((name) => name.startsWith('wait'));
		execution.status = fails ? 'failed' : waits ? 'waiting' : 'success';
		const outcomes = names.map((name) => (name.startsWith('unreadable') ? 'unreadable' : 'whole'));
		return { status: execution.status, outcomes, reason: 'The workflow failed' };
	};
}

export const numbered = (prefix: string, count: number) =>
	Array.from({ length: count }, (_, index) => `${prefix} ${index}`);
