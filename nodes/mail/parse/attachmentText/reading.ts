/** Each is well above real use; docs/attachment-text.md lists them. */
export const LIMITS = {
	/** Of one email, whatever Max Attachment Text says. */
	characters: 10_000_000,
	pages: 2000,
	/** Files within files, such as a PDF in a ZIP file in an attached email. */
	depth: 5,
	/** Of one ZIP, Word or Excel file. */
	members: 1000,
	unpackedBytes: 200 * 1024 * 1024,
	/** Of the process that reads one attachment. */
	memoryMb: 512,
	taskSeconds: 30,
	idleSeconds: 30,
	/** After so long, an email's further files are not opened. */
	emailSeconds: 60,
};

type UnreadReason = 'scan' | 'encrypted' | 'damaged' | 'tooLarge' | 'cut' | 'unsupported';

/** An attachment, or a file within one. That may be unpacked only once there is room for its text. */
export interface Member {
	fileName: string;
	content: Buffer | (() => Promise<Buffer>);
	contentType?: string;
	charset?: string;
}

/** What a reader makes of one file. */
export interface Reading {
	text: string;
	/** Set where the text is not all of the file. The text then has a mark that says so. */
	reason?: UnreadReason;
	members?: Member[];
}

export type FileText = Omit<Reading, 'members'> & { fileName: string };

export function notRead(reason: UnreadReason, why: string): Reading {
	return { text: `[Not read: ${why}]`, reason };
}

export const NO_ROOM = notRead('cut', 'the text is cut here, at Max Attachment Text');
export const DAMAGED = notRead('damaged', 'the file is damaged');
export const UNSUPPORTED = notRead('unsupported', 'this type of file is not supported');
export const ENCRYPTED = notRead('encrypted', 'the file is encrypted or needs a password');

/** Lets a reader give up on a file from any depth. */
export class NotRead extends Error {
	constructor(readonly reading: Reading) {
		super(reading.text);
	}
}
