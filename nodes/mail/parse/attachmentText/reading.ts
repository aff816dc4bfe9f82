import type { MessageFile, ParseOptions } from '../../message';

const MB = 1024 * 1024;

/** Each is well above real use; docs/attachment-text.md lists them. */
export const LIMITS = {
	/** Of one email, whatever Max Attachment Text says. */
	characters: 10_000_000,
	pages: 2000,
	/** Files within files, such as a PDF in a ZIP file in an attached email. */
	depth: 5,
	/** Of one ZIP, Word or Excel file. */
	members: 1000,
	unpackedBytes: 200 * MB,
	memoryBytes: 512 * MB,
	fileSeconds: 30,
	/** After so long, an email's further files are not opened. */
	emailSeconds: 60,
};

export type UnreadReason = 'scan' | 'encrypted' | 'damaged' | 'tooLarge' | 'cut' | 'unsupported';

export type NamedFile = Pick<MessageFile, 'fileName' | 'contentType' | 'content' | 'charset'>;

/** A file within another, which is unpacked only if there is room for its text. */
export interface Member {
	fileName: string;
	open(): Promise<Omit<NamedFile, 'fileName'>>;
}

/** What a reader makes of one file. */
export interface Reading {
	text: string;
	/** Set where the text is not all of the file. The text then has a mark that says so. */
	reason?: UnreadReason;
	members?: Member[];
}

export interface FileText extends Omit<Reading, 'members'> {
	fileName: string;
}

export interface ReadRequest {
	file: NamedFile;
	/** How many more characters are wanted. */
	room: number;
	options: ParseOptions;
}

/** The file's text, followed by that of each file within it. */
export interface ReadAnswer {
	texts: FileText[];
	seconds: number;
}

export function notRead(reason: UnreadReason, why: string): Reading {
	return { text: `[Not read: ${why}]`, reason };
}

export const NO_ROOM = notRead('cut', 'the text is cut here, at Max Attachment Text');
export const ENCRYPTED = notRead('encrypted', 'the file is encrypted or needs a password');

/** Lets a reader give up on a file from any depth. */
export class NotRead extends Error {
	constructor(readonly reading: Reading) {
		super(reading.text);
	}
}
