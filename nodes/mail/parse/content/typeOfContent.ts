const OFFICE = 'application/vnd.openxmlformats-officedocument';

/** The documents and pictures that people file. The usual library for this, file-type, is only asynchronous. */
const FORMATS: Array<[start: RegExp, type: string]> = [
	[/^(\xef\xbb\xbf)?[\s\0]*%PDF-\d/, 'application/pdf'],
	[/^\x89PNG\r\n/, 'image/png'],
	[/^\xff\xd8\xff/, 'image/jpeg'],
	[/^GIF8[79]a/, 'image/gif'],
	[/^RIFF[^]{4}WEBP/, 'image/webp'],
	[/^[^]{4}ftyphei[cx]/, 'image/heic'],
];

/** Formats on which others are built. `member` is text inside the file that tells those apart. */
const CONTAINERS: Array<[start: RegExp, type: string, member?: Buffer]> = [
	[/^PK\x03\x04/, `${OFFICE}.wordprocessingml.document`, Buffer.from('word/document')],
	[/^PK\x03\x04/, `${OFFICE}.spreadsheetml.sheet`, Buffer.from('xl/workbook')],
	[/^PK\x03\x04/, `${OFFICE}.presentationml.presentation`, Buffer.from('ppt/presentation')],
	[/^PK\x03\x04/, 'application/zip'],
	[/^\xd0\xcf\x11\xe0/, 'application/vnd.ms-outlook', Buffer.from('__substg1.0_', 'utf16le')],
	[/^\xd0\xcf\x11\xe0/, 'application/msword', Buffer.from('WordDocument', 'utf16le')],
	[/^\xd0\xcf\x11\xe0/, 'application/vnd.ms-excel', Buffer.from('Workbook', 'utf16le')],
	[/^(II\*\0|MM\0\*)/, 'image/tiff'],
	[/^\{\\rtf1/, 'application/rtf'],
	[/^(\xef\xbb\xbf)?\s*<\?xml\s/, 'application/xml'],
];

/** The media type that a file's bytes show, if they show one. */
export function typeOfContent(content: Buffer): { type: string; isContainer: boolean } | undefined {
	const start = content.toString('latin1', 0, 256);
	const format = FORMATS.find(([pattern]) => pattern.test(start));
	const found =
		format ??
		CONTAINERS.find(
			([pattern, , member]) => pattern.test(start) && (!member || content.includes(member)),
		);
	return found && { type: found[1], isContainer: !format };
}
