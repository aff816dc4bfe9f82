import type * as Asn1 from 'asn1js';

import { LIMITS } from '../ParseContext';

/** What a CMS structure (RFC 5652) holds. One of certificates alone, or a detached signature, has no content. */
export type CmsContent = Buffer | 'none' | 'encrypted' | 'damaged';

const PKCS = '1.2.840.113549.1';
const DATA = `${PKCS}.7.1`;
/** Signed, digested and authenticated data, which can be read without a key. */
const OPEN_TYPES = new Set([`${PKCS}.7.2`, `${PKCS}.7.5`, `${PKCS}.9.16.1.2`]);
/** Outlook cuts the content into pieces of about 1 KB, and a certificate has some 100 nodes. */
const maxNodes = (bytes: Buffer): number => 10_000 + Math.ceil(bytes.length / 500);

/** Takes out the content, and checks no signature. */
export function readCms(bytes: Buffer): CmsContent {
	// eslint-disable-next-line @typescript-eslint/no-require-imports -- few emails need it
	const asn1 = require('asn1js') as typeof Asn1;
	const childrenOf = (node?: Asn1.AsnType): Asn1.AsnType[] =>
		node?.idBlock.isConstructed ? ((node as Asn1.Constructed).valueBlock.value ?? []) : [];
	const typeOf = (node?: Asn1.AsnType): string => {
		const [first] = childrenOf(node);
		return first instanceof asn1.ObjectIdentifier ? first.getValue() : '';
	};
	const piecesOf = (node: Asn1.AsnType): Uint8Array[] =>
		node instanceof asn1.OctetString && !node.idBlock.isConstructed
			? [node.valueBlock.valueHexView]
			: childrenOf(node).flatMap(piecesOf);

	try {
		const { offset, result } = asn1.fromBER(bytes, {
			maxContentLength: LIMITS.messageBytes,
			maxNodes: maxNodes(bytes),
		});
		const type = offset < 0 ? '' : typeOf(result);
		if (!type) return 'damaged';
		if (type !== DATA && !OPEN_TYPES.has(type)) return 'encrypted';

		const fields = childrenOf(childrenOf(childrenOf(result)[1])[0]);
		// The content is the last field that begins with an object identifier. Earlier ones name algorithms.
		const holder =
			type === DATA
				? result
				: fields.findLast((field) => typeOf(field) && field instanceof asn1.Sequence);
		const wrapped = childrenOf(holder).at(1);
		if (!wrapped) return holder ? 'none' : 'damaged';
		return Buffer.concat(piecesOf(wrapped));
	} catch {
		return 'damaged';
	}
}
