/*
 * The rows of the ledger, format 3, under the keys of format 2. Users' databases hold them, so a change
 * needs a new format and a migration. docs/architecture.md describes them for people.
 */
import type { MailAction } from '../../mailbox/mailbox';

export const STATUS_PREFIX = 'ledger2/status/';

/** Of the digests that stand for an account or a POP3 UID in a row's key. */
export const DIGEST_LENGTH = 16;

type RowGroup = 'prefix' | 'folder' | 'seen' | 'finished' | 'email' | 'receipt' | 'handBack';
export type RowKeys = Record<'status' | 'owner' | 'starts' | RowGroup, string>;

/** `status`, `owner` and `starts` are single rows. The others begin the keys of many. */
export function rowKeys(ledgerId: string): RowKeys {
	const prefix = `ledger2/${ledgerId}/`;
	return {
		prefix,
		status: STATUS_PREFIX + ledgerId,
		owner: `${prefix}owner`,
		starts: `${prefix}starts`,
		folder: `${prefix}folder/`,
		seen: `${prefix}seen/`,
		finished: `${prefix}finished/`,
		email: `${prefix}email/`,
		receipt: `${prefix}receipt/`,
		handBack: `${prefix}handBack/`,
	};
}

/** For each folder as the settings name it, when it was first published. Times are in milliseconds. */
export type StartsRow = Record<string, number>;

/** Set while a folder is listed anew, and so may show old email under UIDs that are not seen yet. */
export interface Relisting {
	/** It ends with the first check after this time. */
	until: number;
	/** POP3: a listing has none of the known UIDs, which mostly means that all of it is new. */
	isSuspected?: boolean;
	isReported?: boolean;
}

export interface FolderRow {
	path: string;
	/** The host and port at which the UIDs below were read. */
	server: string;
	uidValidity: string;
	/** Goes up whenever the folder's UIDs lose their meaning. */
	numbering: number;
	/** The numbering in which the server began to reuse UIDs under this UIDVALIDITY. */
	restore?: number;
	/** IMAP: every UID up to it has been seen, except those in `unseen`. */
	cursor: number;
	unseen: number[];
	/** Ranges of UIDs that came as `\Recent`, which the server tells only once. */
	recent?: Array<[low: number, high: number]>;
	/** Email that was received before this time is from before the start. */
	start: number;
	/** Whether the folder holds email from before the start that has no fingerprint. */
	hasUnknownOld?: boolean;
	/** During a relisting, email that was received before this time is old. */
	cutOff: number;
	relisting?: Relisting;
	/** The large email that is being downloaded, and how often that was begun without an end. */
	download?: { uid: string; tries: number };
	lastCheck?: number;
	/** When the last check left nothing to deliver. */
	caughtUpAt?: number;
}

/** Why a UID is seen, where UIDs have no order. A number is the time since which it is not listed. */
export type SeenMark = 'old' | 'seen' | 'deleted' | number;

/** A finished email, under the key `<folder ID>/<numbering>/<UID>`. */
export type FinishedEmail = [fingerprint: string, receivedSeconds: number];

/** `locate` notes where a given-up email lies, as its execution may have moved it. */
export type PendingAction = MailAction['type'] | 'moveToErrorFolder' | 'locate';

/** `spared` is unreadable email that is never deleted, such as an encrypted one. */
export type EmailOutcome = 'whole' | 'unreadable' | 'spared' | 'filtered';

/** An email for which something remains to be done. */
export interface EmailRow {
	folderId: string;
	uid: string;
	state: 'pending' | 'running' | 'waiting' | 'retrying' | 'finished' | 'givenUp';
	/** Deliveries that have failed. */
	attempts: number;
	/** Those of them during which n8n died. */
	crashes?: number;
	/** Tries that ended before the workflow saw the email. They use up no attempt. */
	postponements?: number;
	dueAt?: number;
	/** The folder's relisting when the email was put off. False if it is known to be new. */
	relisting?: Relisting | false;
	/** Whether it has passed the filters. */
	isWanted?: boolean;
	/** What the server is still to do with a finished or given-up email. */
	action?: PendingAction;
	/** The execution that it is in, while running or waiting. */
	batch?: { id: string; index: number; size: number };
	outcome?: EmailOutcome;
	/** Its executions that wait or have failed, oldest first. */
	executionIds?: string[];
	reason?: string;
	/** Since when `uid` no longer names the email. Its fingerprint finds it again. */
	displacedAt?: number;
	/** Where it was before it turned up in another folder. If that is a copy, it is still there. */
	origin?: { folderId: string; numbering: number; uid: string };
	/**
	 * Where it lies outside the watched folders. The UID is missing if the server did not tell it.
	 * That is the Error Folder, unless a person or the workflow has filed it.
	 */
	parked?: { folder: string; uidValidity?: string; uid?: string; isFiled?: boolean };
	/** Whether it was given up because it is in none of the account's folders. */
	isMissing?: boolean;
	/** The item's `id` at its first delivery, which a repeat keeps under any UID. */
	id?: string;
	fingerprint?: string;
	size?: number;
	receivedAt?: number;
	summary?: { messageId: string; from: string; subject: string };
}

/** What an execution's first step notes about its batch, before the workflow sees any email. */
export interface ReceiptRow {
	executionId: string;
	/** Whether n8n keeps the record of this execution if it fails. */
	keepsFailure: boolean;
	/** One for each email. Left out if all are whole. */
	outcomes?: EmailOutcome[];
	/** Why the step could not make the items, where no email is to blame. */
	fault?: string;
	/** The same, where the emails may be. */
	failure?: string;
}

export interface StatusRow {
	accountKey: string;
	port: number;
	connected: boolean;
	lastError: string;
	/** The owner renews it while it runs, and sets it to 0 when it stops. */
	aliveAt: number;
	/** `queued` counts the email that waits its turn, which has no row. `error` keeps it unwatched. */
	folders: Array<{ id: string; path: string; lastCheck?: number; queued: number; error?: string }>;
}

/** An owner that has been silent for this long is gone. */
export const ALIVE_FOR_MS = 3 * 60_000;
