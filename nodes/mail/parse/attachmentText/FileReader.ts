import { CharsetReader } from '../../charset/CharsetReader';
import { formatAddress, type ParseOptions } from '../../message';
import { typeOfContent } from '../content/typeOfContent';
import { readHeaderBlock } from '../header/headerBlock';
import { htmlToText } from '../htmlToText';
import { metaCharset } from '../mime/part';
import { parseMessage } from '../parseMessage';
import { readPdf } from './pdf';
import {
	DAMAGED,
	ENCRYPTED,
	type FileText,
	LIMITS,
	type Member,
	NO_ROOM,
	NotRead,
	notRead,
	type Reading,
	UNSUPPORTED,
} from './reading';
import { readZip } from './zip';

/** As much of a file as tells its format. */
const START_BYTES = 1024;
/** No charset takes more, its escapes included. */
const MAX_BYTES_PER_CHARACTER = 10;
const MAX_NAME_LENGTH = 200;

/** PDF readers accept other bytes before the header, such as a web server's warning. */
const PDF = /%PDF-\d\.\d/;
const UTF_16_MARK = /^(\xff\xfe|\xfe\xff)/;
/** Bytes that no text has. */
const CONTROLS = /[\0-\x08\x10-\x19]/;
const HTML =
	/^\s*(<\?xml[^>]*>\s*)?(<!--((?!-->)[^])*-->\s*)*<(!doctype html|html|head|body|meta)\b/i;
const XML_CHARSET = /^<\?xml[^>]*\sencoding=["']([\w.:-]+)/;
/** Headers that mail programs add. From, To and Subject also begin many a plain letter. */
const MAIL_HEADER = /^(message-id|received|mime-version)$/;
/** The stream in which Word and Excel keep a file that has a password (MS-OFFCRYPTO). */
const ENCRYPTED_PACKAGE = Buffer.from('EncryptedPackage', 'utf16le');

/** Reads one attachment and the files within it, each by what its content shows it to be. */
export class FileReader {
	constructor(
		private room: number,
		private readonly options: ParseOptions,
	) {}

	async read(file: Member, depth = 0): Promise<FileText[]> {
		const { members = [], ...reading } = await this.tryToRead(file, depth);
		const texts = [{ fileName: file.fileName, ...this.fit(reading) }];
		this.room -= texts[0].text.length;
		for (const member of members) {
			const name = member.fileName.slice(-MAX_NAME_LENGTH).replace(/[\p{Cc}\p{Cs}]/gu, ' ');
			const inner = await this.read({ ...member, fileName: `${file.fileName}/${name}` }, depth + 1);
			for (const text of inner) texts.push(text);
		}
		return texts;
	}

	private fit({ text, reason }: Reading): Reading {
		if (text.length <= this.room || text === NO_ROOM.text) return { text, reason };
		const start = text.slice(0, this.room).replace(/\p{Cs}$/u, '');
		return { text: `${start}\n${NO_ROOM.text}`, reason: reason ?? 'cut' };
	}

	private async tryToRead(member: Member, depth: number): Promise<Reading> {
		if (this.room <= 0) return NO_ROOM;
		if (depth > LIMITS.depth) return notRead('tooLarge', 'files are nested too deeply');
		try {
			const reading = await this.readContent(member);
			const isBlank = !/\S/.test(reading.text) && !reading.members?.length;
			return isBlank ? notRead('unsupported', 'the file holds no text') : reading;
		} catch (error) {
			if (error instanceof NotRead) return error.reading;
			// A library that is missing is no fault of the file.
			if (/MODULE_NOT_FOUND|ENOENT/.test(`${(error as NodeJS.ErrnoException).code}`)) throw error;
			return DAMAGED;
		}
	}

	private async readContent(file: Member): Promise<Reading> {
		const { contentType = '', charset = '' } = file;
		const content = Buffer.isBuffer(file.content) ? file.content : await file.content();
		const start = content.toString('latin1', 0, START_BYTES);
		const type = typeOfContent(content)?.type ?? '';
		if (content.length === 0) return notRead('damaged', 'the file is empty');
		if (start.startsWith('PK\x03\x04'))
			return await readZip(content, this.room, (name) => this.decode(name));
		if (type.startsWith('image/')) return notRead('scan', 'the file is a picture');
		if (type === 'application/vnd.ms-outlook' || isMail(content, contentType))
			return this.readMail(content);
		if (type === 'application/pdf' || (PDF.test(start) && content.includes('%%EOF')))
			return await readPdf(content, this.room);

		const isText = !CONTROLS.test(start) || UTF_16_MARK.test(start) || /^utf-?16/i.test(charset);
		if (!isText && content.includes(ENCRYPTED_PACKAGE)) return ENCRYPTED;
		if (start.startsWith('-----BEGIN PGP MESSAGE-----')) return ENCRYPTED;
		if (!isText || type === 'application/rtf') return UNSUPPORTED;

		const label = charset || (XML_CHARSET.exec(start)?.[1] ?? metaCharset(content));
		const text = this.decode(content.subarray(0, this.room * MAX_BYTES_PER_CHARACTER), label);
		const isHtml =
			contentType === 'text/html' ? /<[a-z]/i.test(text) : HTML.test(text.slice(0, START_BYTES));
		if (isHtml) return { text: htmlToText(this.decode(content, label)) };
		return { text: text.replace(/\r\n?/g, '\n') };
	}

	private decode(bytes: Buffer, label = ''): string {
		return new CharsetReader(this.options, () => {}).read(bytes, label).replace(/^\ufeff/, '');
	}

	private readMail(content: Buffer): Reading {
		const { encoding, preferMessageEncoding } = this.options;
		const mail = parseMessage(content, { encoding, preferMessageEncoding });
		const { from, to, cc } = mail.addresses;
		const head = Object.entries({
			From: from.map(formatAddress).join(', '),
			To: to.map(formatAddress).join(', '),
			Cc: cc.map(formatAddress).join(', '),
			Date: mail.date?.toISOString(),
			Subject: mail.subject,
		}).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
		const body = mail.unreadable
			? notRead(mail.isSealed ? 'encrypted' : 'damaged', mail.unreadable)
			: { text: mail.body.content };
		return {
			...body,
			text: `${head.join('\n')}\n\n${body.text}`,
			members: mail.files.filter(({ inline }) => !inline),
		};
	}
}

function isMail(content: Buffer, contentType: string): boolean {
	if (/^message\/(rfc822|global)$/.test(contentType)) return true;
	if (!/^(From |[\w-]+:)/.test(content.toString('latin1', 0, START_BYTES))) return false;
	const names = readHeaderBlock(content).headers.map(({ name }) => name);
	return names.includes('from') && names.some((name) => MAIL_HEADER.test(name));
}
