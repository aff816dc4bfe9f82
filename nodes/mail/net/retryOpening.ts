export { isBriefFault } from '../backOff';
